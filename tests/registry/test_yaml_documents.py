"""Reading YAML as plain values, within bounds."""

import pytest

from parley_registry.source.sources import Source, Unreadable
from parley_registry.source.yaml_documents import YamlDocument


def read(text):
    return YamlDocument(Source("t.yaml", text if isinstance(text, bytes) else text.encode())).value


def test_what_only_looks_like_a_date_a_number_or_a_boolean_stays_text():
    text = "on: [no, 2026-01-02, 010, 1:30, .nan, '1', !!str 2, 1, -1.5, True, ~]\nb: {type: boolean, default: yes}"
    assert read(text) == {
        "on": ["no", "2026-01-02", "010", "1:30", ".nan", "1", "2", 1, -1.5, True, None],
        "b": {"type": "boolean", "default": True},
    }


def test_anchors_merges_and_the_forms_that_editors_save_are_read():
    text = "---\na: &a {x: 1, y: 한}\nb: {<<: *a, x: 2}\n"
    for saved in (text.encode("utf-16"), text.replace("\n", "\r\n").encode("utf-8-sig")):
        assert read(saved)["b"] == {"x": 2, "y": "한"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (BOMB, 17, "aliases written out"),
        ("a: 1\nb: !!python/object/apply:os.getcwd []", 2, "is not read"),
        ("a: &a\n- *a", 2, "stands inside it"),
        ("a: 1\n\na: 2", 3, "there twice"),
        ("a:\n\t- b", 2, "not YAML"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("[" * 100 + "]" * 100, 1, "nested more than"),
    ],
    ids=["a bomb", "a tag", "a cycle", "a repeated key", "a tab", "two documents", "deep"],
)
def test_hostile_or_broken_yaml_is_refused_with_its_line(text, line, cause):
    with pytest.raises(Unreadable, match=cause) as raised:
        read(text)
    assert raised.value.line == line
