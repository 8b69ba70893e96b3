import pytest

from parley_common.config_reading import read_config
from parley_common.documents import read_json
from parley_protocol.agents import AgentConfig
from parley_protocol.errors import ParleyError
from parley_protocol.gemini import GeminiConfig

TEXT = 'max_access = "write"\n[agents.Mine]\ncommand = "my tool"\ntimeout = "5"\nenv_vars = {PORT = 80}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, newline):
    config, warnings, _ = read_config(TEXT.replace("\n", newline).encode(encoding), "config.toml")
    assert config.max_access == "write"
    assert warnings == []
    assert config.agents == {"mine": AgentConfig(command="my tool", timeout=5, env_vars={"PORT": "80"})}


def test_a_bad_value_falls_back_alone_and_a_misspelt_key_gets_a_hint():
    config, warnings, _ = read_config(b'[gemini]\ntimeout = -1\nenabled = "no"\nmodle = "x"', "config.toml")
    assert config.gemini == GeminiConfig(enabled=False)
    assert "`timeout`" in warnings[0]
    assert "Did you mean 'model'?" in warnings[1]


def test_one_word_stands_for_a_list_of_one_and_stray_spaces_do_not_count():
    config, warnings, _ = read_config(b'extra_tools = "registry"\n[gemini]\nmodel = " flash "\ntimeout = " 5"', "")
    assert config.extra_tools == ["registry"]
    assert config.gemini == GeminiConfig(model="flash", timeout=5)
    assert warnings == []


def test_a_warning_says_what_the_value_must_be():
    config, warnings, _ = read_config(
        b'max_access = "Write"\n[agents.a]\ntimeout = "30s"\ndriver = "x"\n[agents.A]', "f"
    )
    assert config.max_access == "write"
    assert warnings == [
        "f [agents.a]: the value of `timeout` is ignored: expected a number, got text.",
        "f [agents.a]: the value of `driver` is ignored: it must be 'file' or 'acp'.",
        "f: [agents.A] is there twice, since an agent's name has no letter case.",
    ]


def test_a_key_that_landed_in_the_last_table_is_told_where_it_belongs():
    _, warnings, spoilt = read_config(b"[agents.mine]\nmax_jobs = 1\nstore_prompts = false", "config.toml")
    assert warnings == ["config.toml [agents.mine]: `store_prompts` is ignored here. Move it above the first [table]."]
    assert list(spoilt) == ["store_prompts"]


@pytest.mark.parametrize("data", [b"a = 1\nb = ", b"a = 1\nb = '\xff'", b"a = 1\n\0"])
def test_an_unreadable_file_is_named_with_the_place(data):
    with pytest.raises(ParleyError, match=r"config.toml: .*(line 2|end of document)"):
        read_config(data, "config.toml")


def test_json_may_have_comments_and_trailing_commas_but_strings_are_left_alone():
    data = b'{ // one\n "a": "x // y,]", /* two, } */ "b": [1, ], }'
    assert read_json(data, "x.json") == {"a": "x // y,]", "b": [1]}
