"""Reading the answer of a CLI that prints plain text."""

import sys

import pytest


def test_a_split_character_and_an_invalid_byte_cost_nothing_else(world):
    assert world.ask("!hex 61ed95\n!sleep 0.2\n!hex 9cff62").text == "a한\ufffdb"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere /dev/stdout is the same open file")
def test_an_answer_that_overwrote_itself_is_no_success(world):
    assert world.failure("!line Do NOT deploy this.\n!shell echo Deploy >/dev/stdout").error_type == "truncated"
    assert world.ask("!shell echo whole >/dev/stdout").text == "whole\n"


@pytest.mark.cold_start
def test_what_a_filter_prints_after_the_cli_has_exited_is_kept(world):
    outlast_the_cli = "while kill -0 $PPID 2>/dev/null; do :; done"
    assert world.ask(f"!shell ({outlast_the_cli}; printf late) &\n!say early, ").text == "early, late"


def test_endless_output_is_stopped_at_the_limit(world):
    error = world.failure("!shell /usr/bin/yes")
    assert error.error_type == "too_large"
    assert error.data["limit"] == "answer_bytes"
    assert world.job_files() == []
