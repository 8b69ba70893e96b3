"""What `registry check` reports about tools that do not match their functions."""

import pytest

from support.mail_project import FLAGS, tool
from support.world import write


def test_check_names_each_kind_of_drift_with_its_place(world, mail):
    write(mail.folder / "mail/broken.py", "\ndef (")
    tools = [
        tool("a", "fnid"),
        tool("b", "find", "tpo"),
        tool("c", "send"),
        tool("d", "find", where={"type": "object", "baseModel": "Other"}),
        tool("e", "find"),
        tool("a", "ping"),
        {"name": "send_mail"},
    ]
    mail.define(tools, {"e": {"where": {"type": "object", "value": {"count": 0, "cont": 1}}}})
    lines = world.parley("registry", "check", *FLAGS, code=1).stdout.splitlines()
    expected = [
        "mail/broken.py:2: warning: invalid syntax",
        "tool_internal_args.json:3: tool 'e': the value of 'where' does not fit Filter: Additional properties",
        "tool_internal_args.json:3: tool 'e': the value of 'where' does not fit Filter: count: 0 is less",
        "tools.py:2: tool 'a': missing method: there is no method or function 'fnid'. Did you mean 'find'?",
        "tools.py:3: tool 'b': MailBox.find() takes no keyword 'tpo'. Did you mean 'top'?",
        "tools.py:4: tool 'c': nothing supplies the required parameter 'to'",
        "tools.py:5: tool 'd': the model of 'where' is Other, but the signature of MailBox.find() has Filter",
        "tools.py:7: duplicate tool name 'a'",
        "tools.py:8: tool 'send_mail': missing method",
    ]
    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected
    assert world.parley("registry", "generate", *FLAGS, code=1).stdout == ""


@pytest.mark.parametrize(("count", "fits"), [("3", True), ("0", False), ("three", False)])
def test_an_internal_number_may_be_typed_as_a_string(mail, count, fits):
    mail.define([tool("a", "find")], {"a": {"where": {"type": "object", "value": {"count": count}}}})
    assert any("does not fit" in line for line in mail.collect()["said"]) != fits


def test_a_method_in_two_classes_is_never_guessed_but_a_handler_settles_it(mail):
    write(mail.folder / "mail/more.py", "class A:\n    def go(self): ...\nclass B:\n    def go(self): ...")
    mail.define([tool("a", "go"), {**tool("b", "ping"), "handler": {"class": "B", "method": "go"}}])
    result = mail.collect()
    assert [each["handler"]["class"] for each in result["context"]["tools"]] == [None, "B"]
    assert "'go' is in more:A, more:B" in result["said"][0]
