import ast
import re
import subprocess
import sys

import msgspec
import pytest
from jsonschema import Draft202012Validator

from parley_protocol import openrpc
from parley_protocol.errors import ParleyError
from parley_protocol.methods import METHODS
from support.real_clis import TOOLS
from support.world import ROOT

REQUIRED = {"client": {"name": "a", "version": "1"}, "protocol": {"min": "1.0.0", "preferred": "1.0.0"}}
DESCRIBED = {method["name"]: method for method in openrpc.document()["methods"]}


def documented_order(name):
    page = (ROOT / "docs/protocol.md").read_text("utf-8")
    cell = re.search(rf"^\| [^|]*`{re.escape(name)}`[^|]*\|([^|]*)\|", page, re.M)[1]
    other = re.fullmatch(r" As `(.*)` ", cell)
    return documented_order(other[1]) if other else re.findall(r"`(\w+)`(\*?)", cell)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"initialize", "ready", "$/cancelRequest"}))
def test_the_manual_the_openrpc_document_and_the_daemon_have_one_order(name):
    described = DESCRIBED[name]
    assert described["paramStructure"] == "either"
    assert tuple(each["name"] for each in described["params"]) == METHODS[name].param_names
    assert documented_order(name) == [(each["name"], "*" * each["required"]) for each in described["params"]]


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_null_is_unset_for_every_optional_parameter(method):
    given = {each.name: REQUIRED.get(each.name, "a") for each in msgspec.structs.fields(method.params) if each.required}
    by_position = tuple(given.get(name) for name in method.param_names)
    assert method.read_params((), dict.fromkeys(method.param_names) | given) == method.read_params((), given)
    assert method.read_params(by_position, {}) == method.read_params((), given)
    for each in DESCRIBED[method.name]["params"]:
        assert each["required"] or Draft202012Validator(openrpc.document()).evolve(schema=each["schema"]).is_valid(None)


def test_null_is_still_refused_for_a_required_or_an_unknown_parameter():
    with pytest.raises(ParleyError, match="prompt"):
        METHODS["agents.run"].read_params((), {"prompt": None})
    with pytest.raises(ParleyError, match="no parameter 'promt'"):
        METHODS["agents.run"].read_params((), {"prompt": "a", "promt": None})


def test_no_released_order_has_changed():
    release = TOOLS / "releases" / "836142efcc5ea2ca79ca63b68fa0a20638de822a"
    if not release.exists():
        pytest.skip("needs the project's history")
    script = "from parley_protocol.methods import METHODS as M; print({n: M[n].params.__struct_fields__ for n in M})"
    released = subprocess.check_output(
        [sys.executable, "-P", "-c", script], env={"PYTHONPATH": str(release)}, text=True
    )
    assert "conversations.list" not in released
    for name, order in ast.literal_eval(released).items():
        assert METHODS[name].param_names[: len(order)] == order
