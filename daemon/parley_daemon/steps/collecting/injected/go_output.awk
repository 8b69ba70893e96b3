# Turns the events of `go test -json` back into the text that `go test` prints.
# With `verbose`, that is all of it. With `listed`, packages were named, and one that passes gets only its last line.

function field(name,    parts, count, i, text) {
    if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
    text = substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
    count = split(text, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++) text = text (parts[i] == "" ? "\\" parts[++i] : unescaped(parts[i]))
    return text
}

function unescaped(text,    letter) {
    letter = substr(text, 1, 1)
    if (letter == "u" && substr(text, 2, 4) in ascii) return ascii[substr(text, 2, 4)] substr(text, 6)
    if (letter == "u") return "\\" text
    return (letter == "n" ? "\n" : letter == "t" ? "\t" : letter == "r" ? "\r" : letter) substr(text, 2)
}

function add(list, text) { lines[list, ++size[list]] = text }

function move(from, to, indent,    i) {
    for (i = 1; i <= size[from]; i++) {
        if (to != "") add(to, indent lines[from, i])
        delete lines[from, i]
    }
    delete size[from]
}

# A failed test's heading comes before what it has logged, and a subtest goes under its parent.
function close_test(package, test, has_failed,    list, parent, indent) {
    list = package SUBSEP test
    parent = test
    while (sub(/\/[^\/]*$/, "", parent) && !((package, parent) in open)) continue
    parent = parent != test && (package, parent) in open ? package SUBSEP parent : package
    indent = parent == package ? "" : "    "
    if (has_failed && open[list] != "") add(parent, indent open[list])
    move(list, has_failed ? parent : "", indent)
    delete open[list]
}

function close_tests(package,    list, parts) {
    for (list in open) if (split(list, parts, SUBSEP) && parts[1] == package) {
        if (open[list] != "") add(package, open[list])
        move(list, package, "")
        open[list] = ""
    }
}

function close_package(package, is_whole,    i) {
    for (i = is_whole ? 1 : size[package]; i <= size[package]; i++) printf "%s", lines[package, i]
    move(package, "", "")
    fflush()
}

BEGIN { for (i = 1; i < 128; i++) ascii[sprintf("%04x", i)] = sprintf("%c", i) }

!/^[{]"(Time|ImportPath|Action)":/ { print; next }

{
    action = field("Action")
    package = field("Package")
    test = field("Test")
    text = action ~ /output$/ ? field("Output") : ""
    is_end = action == "pass" || action == "fail" || action == "skip"
}

# Where the binary exits in a test, go gives the package's last line and result to that test.
is_end && at_last_line[package] { test = "" }

{ at_last_line[package] = index(text, "ok  \t" package "\t") == 1 || index(text, "FAIL\t" package "\t") == 1 }

action == "build-output" { printf "%s", text | "cat >&2"; has_build_output = 1; next }

has_build_output { close("cat >&2"); has_build_output = 0 }

test == "" && is_end {
    close_package(package, verbose || !listed || action == "fail")
    has_failure = has_failure || action == "fail"
    next
}

verbose || test == "" {
    if (text ~ /^FAIL/) close_tests(package)
    if (text != "") add(package, text)
    next
}

action == "run" { open[package, test] = "" }
is_end { close_test(package, test, action == "fail") }
text == "" || text ~ /^=== (RUN|PAUSE|CONT|NAME) / { next }
text ~ /^ *--- (PASS|FAIL|SKIP): / { open[package, test] = text; next }
{ add(text ~ /^    / || open[package, test] != "" ? package SUBSEP test : package, text) }

END { if (has_failure && listed) print "FAIL" }
