"""Every refusal has an `error_type`. Each world also checks, as it closes, that the OpenRPC document lists it."""

import pytest

from parley import ParleyError


def type_of(call, *arguments, **options):
    with pytest.raises(ParleyError) as caught:
        call(*arguments, **options)
    return caught.value.data["error_type"]


def test_refusals_about_patches_have_types_of_their_own(world, git, without_sandbox):
    client = world.client()
    assert type_of(client.review, agents=["demo"], cwd=world.bin) == "not_a_repository"
    assert type_of(client.verify, cwd=world.project) == "no_check"
    assert type_of(client.verify, cwd=world.project, check="true", commit="nowhere") == "bad_revision"
    empty = client.delegate("!answer nothing", agents=["demo"], cwd=world.project)
    assert type_of(client.apply, empty.job_id) == "no_best_candidate"
    assert type_of(client.resume, empty.job_id) == "not_resumable"
    patched = client.delegate("!edit new text", agents=["demo"], cwd=world.project)
    assert type_of(client.undo, patched.job_id) == "nothing_to_undo"
    assert type_of(client.branch, patched.job_id, "main") == "already_exists"


def test_faults_of_the_protocol_have_types_too(world):
    raw = world.raw()
    raw.send(b"{")
    assert raw.receive()["error"]["data"] == {"error_type": "parse_error"}
    assert raw.error("nothing")["data"] == {"error_type": "method_not_found"}
    assert raw.error("jobs.list")["data"] == {"error_type": "handshake"}
    assert raw.error("ping", {"a": 1})["data"] == {"error_type": "invalid_params"}
