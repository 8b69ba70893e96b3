"""How a Rust file is taken apart into its tests and its code, and joined to another version's tests."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley_daemon.steps.evidence.rust_source import RustFile, Unreadable

TESTS = [
    "#[test]\nfn adds() {}",
    "#[test]\n// A remark.\n#[ignore]\nfn ignored() {}",
    '#[tokio::test(flavor = "current_thread")]\nasync fn waits() {}',
    "#[cfg(test)]\nmod tests { fn helper() {} }",
    "#[cfg(all(test, unix))]\nmod on_unix {}",
    "#[cfg(test)]\nuse std::fmt;",
    "#[cfg(test)]\nmod elsewhere;",
    "mod inner { #![cfg(test)] fn helper() {} }",
    "proptest! { #[test] fn any(a in 0..9) {} }",
]
CODE = [
    "pub fn add() {}",
    "#[cfg(not(test))]\nfn real() {}",
    '#[cfg(any(test, feature = "mock"))]\nfn mock() {}',
    '#[cfg(feature = "test")]\nfn featured() {}',
    'const TEXT: &str = "#[test] fn no() {}";',
    "/// ```\n/// #[test] fn no() {}\n/// ```\nfn 설명() {}",
    "#[cfg_attr(test, derive(Debug))]\nstruct Sum;",
]
ITEMS = st.lists(st.sampled_from(TESTS + CODE), unique=True)


def file_of(*items):
    return RustFile("\n".join(items).encode())


def parts(file):
    """Return the words of a file's code, and those of its tests."""
    return file.code.decode().split(), file.tests.decode().split()


def words_of(items, kind):
    return " ".join(item for item in items if item in kind).split()


@given(ITEMS)
def test_each_item_is_a_test_or_code_wherever_it_stands(items):
    assert parts(file_of(*items)) == (words_of(items, CODE), words_of(items, TESTS))


@given(ITEMS, ITEMS)
def test_a_joined_file_has_the_code_of_one_version_and_the_tests_of_the_other(one, other):
    joined = RustFile(file_of(*one).with_tests_of(file_of(*other)))
    assert parts(joined) == (words_of(one, CODE), words_of(other, TESTS))


def test_a_test_stays_in_its_module_and_is_left_out_where_that_is_missing():
    donor = file_of("mod old { fn f() {} #[test] fn a() {} }", "mod new { #[test] fn b() {} }")
    joined = file_of("mod old { fn f() { 1; } }").with_tests_of(donor)
    assert joined.split() == b"mod old { fn f() { 1; } #[test] fn a() {} }".split()


def test_nothing_is_put_before_a_files_inner_attributes():
    joined = file_of("#![no_std]").with_tests_of(file_of("#[test] fn a() {}"))
    assert joined == b"#![no_std]\n#[test] fn a() {}"


def test_a_test_that_has_lost_its_attribute_is_in_no_tree_twice():
    old, new = file_of("#[test] fn a() {}"), file_of("fn a() {}")
    old.agree_with(new)
    assert (old.with_tests_of(new).strip(), new.with_tests_of(old).strip()) == (new.source, old.source)


@pytest.mark.parametrize("source", ["fn add( {", "mod a {" * 3000 + "}" * 3000], ids=["broken", "deep"])
def test_a_file_whose_items_cannot_be_told_apart_is_refused(source):
    with pytest.raises(Unreadable):
        file_of(source)


PIECES = [*TESTS, *CODE, "mod a {", "impl A {", "}", "#[", "#![", "cfg(", "all(" * 3000, "test", ")", ")" * 3000, "]"]
PIECES += ["#![cfg(" + "all(" * 3000 + "test" + ")" * 3001 + "]", '"', "/*", "//!", ";", "\n"]
SOURCES = st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3), max_size=8).map(b" ".join)


@given(SOURCES, SOURCES)
def test_any_two_files_are_joined_or_refused(one, other):
    with contextlib.suppress(Unreadable):
        old, new = RustFile(one), RustFile(other)
        old.agree_with(new)
        assert len(old.with_tests_of(new)) <= len(one) + len(other) + len(new.test_items)
