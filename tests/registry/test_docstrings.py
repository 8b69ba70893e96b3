"""Reading the descriptions of a function and of its parameters from its docstring."""

import pytest

from parley_registry.source.docstrings import read_docstring


@pytest.mark.parametrize(
    "parameters",
    [
        "Args:\n    a (int): One\n        more.\n    b: Two: really.",
        "Parameters\n----------\na : int\n    One\n    more.\nb\n    Two: really.",
        "Args:\n    - `a`: One\n      more.\n    b - Two: really.",
        ":param int a: One\n    more.\n:type a: int\n:param b: Two: really.",
    ],
    ids=["Google", "NumPy", "a list", "Sphinx"],
)
def test_each_style_of_docstring_describes_the_parameters(parameters):
    returns = "Returns\n-------\nThe sum."
    docstring = read_docstring(f"Adds.\n\n{parameters}\n\n{returns}")
    assert docstring.parameters == {"a": "One more.", "b": "Two: really."}
    assert docstring.description == f"Adds.\n\n{returns}"


def test_prose_around_the_parameters_is_kept():
    assert read_docstring("Parameters\n---\na\n    One.\n\nIt is slow.") == ("It is slow.", {"a": "One."})
    assert read_docstring("Args:\na: One.") == ("", {"a": "One."})
    assert read_docstring("Args:\n    none at all").description == "Args:\n    none at all"
