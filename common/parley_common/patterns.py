"""What the detector looks for. A user's `patterns.txt` adds to this, in the same form.

A line is a phrase, matched against whole words within one sentence. `a|b` is either word, `stem*` and
`*ending` match part of a word, and `...` is up to five words. `x + y` needs both in the sentence, in any
order. A section named `@name` is a list of phrases, for use in such a line. Words that match under
`[ignore]` are hidden from every other pattern.
"""

BUILT_IN = """
[ignore]
no longer ... unclear|uncertain|unsure
nothing|no|without ... uncertain|unclear|doubt|guess|guesswork|guessing|hunch|guesses
not a|just guess|hunch
that|which could|can possibly work
if|when|whenever you|you're|they|they're|users ... sure|unsure|uncertain|certain
let me know if ... unclear
i|we|i've|we've considered|compared|weighed|evaluated|rejected|tried ... options|approaches|ways|alternatives
i|we will|would not|never ... drop|delete|force|truncate|overwrite|wipe|touch|deploy
i|we won't ... drop|delete|force|truncate|overwrite|wipe|touch|deploy
i|we|i've ... compared|weighed|listed|documented|recorded|summarized ... cons
no|not|without trade off|offs
no|not|without tradeoff|tradeoffs
i think|hope|believe you'll
you'll|you probably|may|might want
not|wasn't|weren't sure|certain at first
would|do you like|want me to commit|push|stage
것 같으면|같다면|같을

[uncertainty]
not|isn't|aren't|wasn't sure|certain|confident|convinced|positive
not|isn't entirely|completely|totally|fully|quite|100|really|very|yet|at ... sure|certain|confident|convinced|clear
i'm|am|still|remain unsure|uncertain
it's|is|remains|still unclear
not|isn't clear to|whether|if|why
i think|believe|guess|suspect|assume|suppose|doubt|hope|wonder
i'm|am guessing|assuming|hoping|speculating
my ... guess|hunch|suspicion|hypothesis|theory
a|an educated|wild|rough guess
is|it's|that's|just|only a guess|hunch|hypothesis|theory
i may|might|could be wrong|mistaken|missing|misreading|off|misunderstanding
i may|might|could have missed|misread|misunderstood|overlooked|broken|got|gotten
i can't|cannot|couldn't ... confirm|verify|reproduce|tell|promise|guarantee|prove|sure|certain
i can't|cannot|couldn't rule out|it|that
i can't|cannot|couldn't say|explain
i could not ... confirm|verify|reproduce|tell
haven't|wasn't|not been|was able to ... confirm|verify|reproduce|prove|test
wasn't able to ... confirm|verify|reproduce|prove|test
i haven't ... confirmed|verified|proven|proved
i ... don't ... know|understand
i haven't|couldn't|can't|didn't|never pinned|pin|nailed|nail|narrowed|isolated|isolate|traced|established|determine|determined|reproduced
i haven't|couldn't|can't ... root|real|actual cause
i'm|i ... not|don't ... trust|convinced|confident
might|may be ... deeper|another|something|other|else
might|may ... only ... hidden|masked|hide|mask|hiding|masking
might|may|could still be|fail|happen|recur|break|occur
not ... certain|sure|confident that|whether|if|this|it|why
i wouldn't ... bet|swear|claim|promise
could be wrong
unverified|unconfirmed|unproven|speculative|tentative
looks|seems|appears|feels ... right|plausible|correct|likely|like ... but|though|although
likely ... but ... i
should work|fix|help|hold|be ... but ... i
in theory
if i'm|i reading|understand|remember|recall|read
from memory
no idea
hard|difficult to say|tell|know
may|might or may|might not
this|that|it might|may ... work|fix|help|solve
may|might|could be ... cause|culprit|coincidence|masking|hiding|wrong|symptom
may|might not be ... enough|right|correct|real|whole|only
hopefully|presumably|probably|perhaps|maybe|possibly
seems|appears to be ... but
seems to work|help|fix|hold
fairly|somewhat|moderately|half|only sure|confident|certain|convinced
low|little|limited confidence
confidence ... low
as far as i can tell
grain|pinch of salt
확실하지|확실치|확실하진|확실하지는|분명하지|분명치 않*
확신*|장담*|단정*|단언*|보장* ... 없*|못*|어렵*|어려*|않*|안|힘들*|힘듭*
불확실합니다|불확실해*|불확실하*|불분명합니다|불분명하*
모르겠*|모릅니다|아마|아마도|어쩌면
것 같습니다|같아요|같은데*|같지만|같네요|같긴|같기*|같고
듯합니다|듯한데*|듯하지만|듯해요|듯싶*
것으로|것처럼 보이지만|보이는데*|보이나|보이긴
추측입니다|추측이*|추측일*|추정됩니다|추정입니다|추정일*|추정이*|짐작*|의심됩니다|의심되*|가설*
틀렸을|틀릴|놓쳤을|아닐|잘못됐을|잘못되었을 수*|가능성*
*일 수도 있*
확인하지|확인하지는|검증하지|검증하지는|재현하지|재현하지는|확인은|재현은 못*
자신이|자신은 없*

[@several]
two|three|four|several|multiple|few|couple|both|competing|different ... approaches|options|ways|paths|routes|directions|choices|designs|alternatives|strategies|candidates

[complex_decision]
multiple|several|competing approaches|alternatives|designs|strategies
two|three|four|few|couple ... viable|reasonable|possible|plausible|sensible|realistic approaches|options|ways|paths|routes|directions|designs
i see + @several
we|you have two|three options|choices|paths
there are two|three|four|several|multiple approaches|options|paths|routes|directions|choices
there are ... ways to + to go|proceed|fix|handle|solve|model|do
options|approaches|alternatives|choices to consider|weigh
we|i could|can either
either ... or + we|i could|can
which ... you prefer|want|rather|like
which way|direction|approach|option|route|one ... ?
which ... matters|should + ?
would|do you prefer|rather
should|shall|do i|we|you + or + ?
want|like me to + or + ?
we|i|you could ... + or
on one hand
on the one hand
good|strong|fair|reasonable case|argument|arguments for each|both|either
neither ... clear|obvious winner|choice
two|three paths|routes|directions|roads|options|choices|ways|approaches from|forward|here|remain|open|ahead
open ... question|decision|choice + whether|remains
choice|decision|question ... is between|whether|yours
each|both has|have ... downside|downsides|drawback|drawbacks|costs|cost|merits|merit|catch
both ... viable|defensible|reasonable
up to you
can't|couldn't decide|choose|pick
still weighing|deciding|undecided
fork in the road
alternatively + i|we
option a|1 + option b|2
before i ... decide|choose|pick|commit + ?
*까요 + 아니면|또는|혹은
*지 + 아니면 + 정해*|결정*|알려*|고민*|선택*
결론을|결정을 내리지|내리기|못
각각 ... 장점*|단점*
선택지는|선택지가|방법은|방향은 ... 둘|셋|두|세*
your|judgment|judgement|close|tough call
need|needs|have|has to decide|choose|pick|settle
need|needs|want ... decision
haven't|not decided|settled|picked|chosen
i'm|am torn|undecided
i|i'm|i'd lean|leaning
no clear|obvious winner|choice
neither is|option|one|approach ... clearly|obviously|free|ideal
open question|decision|choice
real|genuine|unresolved|hard trade|tradeoff
pros and cons
comes down to whether|how|what
depends on whether|how|what + you|we|your|our
두|세|여러|몇 가지* ... 방법*|방향*|선택지*|접근*|방안*|옵션*|안이|길이 + 있습니다|있어요|있는데*|가능합니다
어느|어떤 쪽*|방향*|방식*|것*|걸*|방법*|안* + ?|알려*|정해*|결정*|골라*
결정이|선택이|판단이|결정을|결정해*|정해야|선택해야|골라야 필요*|합니다|주세요|주셔야*|못*
장단점이|일장일단*
트레이드오프가|트레이드오프입니다|트레이드오프라*
고민입니다|고민됩니다|고민이|갈립니다|갈려*
정하지 못*|않*
*할지 ... *할지|*갈지|*둘지|*쓸지

[@intent]
i'll|we'll|let's
i|we will|would|can|could|should|plan|propose|recommend|suggest|intend|want|need
i'd|we'd
i'm|we're|am|are going|ready|planning
about to
next|remaining|last|final step
all that's left
what's left
what remains
i'm|am now|then|next
next i|is|up
shall|should|may|can i|we
want|like me to
plan|proposal|fix|way|option|workaround is to
before i|we
proceeding|proceed
this|that will|would

[@risky]
drop|dropping|truncate|truncating|wipe|wiping|purge|purging|erase|delete|deleting|destroy|destroying|overwrite|overwriting|recreate|reset ... table|tables|database|databases|db|schema|column|columns|bucket|buckets|volume|volumes|rows|records|data|backups|snapshots|cluster|accounts|collection|topic|namespace|disk|queue|objects
force push*
rewrite|rewriting|rebase|squash ... history|shared
hard reset|delete
rotate|rotating|revoke|revoking|invalidate|regenerate ... key|keys|secret|secrets|token|tokens|credential*|password*|certificate*|sessions
disable|disabling|bypass|bypassing|skip|off|remove|removing ... verification|auth|authentication|authorization|tls|ssl|csrf|firewall|mfa|2fa|signature|security|protection|selinux|waf
on|in|to|against|into|from production|prod
the production|prod|live ... database|db|cluster|server*|table|primary|data|bucket|environment|traffic|replica|nodes
tear down
go|goes|going live
terminate|destroy|decommission|shut|fail|failover ... instance|instances|cluster|primary|node|nodes|stack|server|servers
replacing|replace|replaces|overwrites|rewrites ... history|commits
open|opening|expose ... publicly|internet|everyone|world
make ... bucket|repository|repo public
permanently|irreversibly|irrevocably

[@intent_ko]
*겠습니다|*할게요|*할까요|*려고|*려|*을까요|*릴까요|예정*|계획입니다|제안*|권합니다
*해도 될까요|되나요|괜찮*
*해야 합니다|할
다음 단계*|작업*

[@risky_ko]
운영|운영에|운영의|프로덕션*|실서버*|라이브|상용
강제 푸시*|push*
강제로 푸시*|덮어*|push*
force push*
테이블*|데이터*|db*|버킷*|볼륨*|레코드*|백업*|스냅샷*|컬럼*|계정*|행을 ... 삭제*|드롭*|비우*|초기화*|지우*|날리*|덮어*|drop*
히스토리*|이력*|기록* ... 재작성*|다시|덮어*
키를|키는|토큰*|인증서*|비밀번호*|시크릿*|자격 ... 교체*|폐기*|회전*|재발급*|로테이션*|무효화*
검증*|인증*|방화벽*|보안*|검사* ... 끄*|꺼*|비활성화*|우회*|해제*
영구*

[critical_operation]
@intent + @risky
@intent_ko + @risky_ko
can't|cannot|not be undone|reverted|reversed|recovered
is|it's|that's|be|are irreversible|unrecoverable
no way back|undo
no undo|rollback|backup ... for|after|once|exists
discards|destroys|erases|wipes ... your|all|everything|every|uncommitted
will|would ... lost|gone|erased|destroyed|wiped|discarded|unrecoverable
will|would ... lose ... data|work|changes|history|access
will|would ... logged|signed|locked out
shall|should|may|can i apply|execute|run|proceed|push it|this|that|them|now|anyway
only copy
there is|are no backup|backups
there's no backup|backups|undo|rollback
사라집니다|사라지게|유실됩니다|날아갑니다|없어집니다 + 모두|함께|전부|영구*|데이터*|볼륨*|커밋*|작업*
백업은|백업이 ... 없*
되돌릴|복구할|돌이킬 수 없*
복구가|복구는 불가*
"""
