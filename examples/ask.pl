#!/usr/bin/env perl
# perl examples/ask.pl AGENT PROMPT: a whole client, from docs/protocol.md and Perl's core modules.
use v5.30;
use warnings;
use Cwd;
use Encode qw(decode_utf8);
use IPC::Open2;
use JSON::PP;

my ($agent, $prompt) = map { decode_utf8($_) } @ARGV;
open2(my $from_daemon, my $to_daemon, qw(parley connect));
binmode $_, ':utf8' for *STDOUT, *STDERR;

sub call {
    my ($method, $params) = @_;
    state $id = 0;
    say {$to_daemon} encode_json({ jsonrpc => '2.0', id => ++$id, method => $method, params => $params });
    my $reply = decode_json(<$from_daemon> // die "The connection closed.\n");
    die "$reply->{error}{message} @{[ $reply->{error}{data}{suggestion} // '' ]}\n" if $reply->{error};
    return $reply->{result};
}

my $hello = call('initialize', {
    client       => { name => 'ask.pl', version => '1' },
    protocol     => { min => '1.0.0', preferred => '1.0.0' },
    capabilities => { agents => '1.0.0' },
    required     => ['agents'],
    env          => { map { decode_utf8($_) } %ENV },
});
call('ready', { session_id => $hello->{session_id} });

my $text = call('agents.run', { agent => $agent, prompt => $prompt, cwd => decode_utf8(getcwd) })->{text};
say $text =~ s/[^\P{Cc}\n\t]//gr;    # an answer must not drive the terminal
