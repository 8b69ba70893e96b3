"""How the tests that a file defines are found, in any language."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.evidence.definitions import definitions_in

TESTS = [
    "@pytest.mark.slow\nasync def adds():\n    assert add(2, 3) == 5",
    "#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}",
    "func adds(t *testing.T) {\n\tcheck(t, 5)\n}",
    "it.only('adds', () => {\n  expect(add(2, 3)).toBe(5);\n});",
    '@test "adds" {\n  [ "$(add 2 3)" = 5 ]\n}',
]


@pytest.mark.parametrize("test", TESTS)
def test_a_test_has_its_attributes_and_its_body_and_nothing_else(test):
    found = definitions_in(f"import calc\nbefore = 1\n\n// A remark.\n{test}\nafter = 2\n", {"adds"})
    assert found == ({"adds": test.splitlines()}, {"import", "calc"}, ["before = 1", "after = 2"])


@given(st.lists(st.sampled_from([*TESTS, "\n", "\r", " ", "\t", "@", "it('", "}"]) | st.text(max_size=3), max_size=12))
def test_a_statement_added_to_any_text_is_noticed(pieces):
    text = "".join(pieces)
    found = definitions_in(f"{text}\nexit(0)\n", {"adds"})
    assert not found.has_only_other_tests_than(definitions_in(text, {"adds"}))
