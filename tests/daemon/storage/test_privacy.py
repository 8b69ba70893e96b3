"""What never reaches the disk."""


def test_with_store_prompts_off_no_prompt_reaches_the_disk_to_stay(world):
    world.configure('store_prompts = false\n[gemini]\ncli_command = "fake"')
    answer = world.ask("the-secret\n!say answer")
    world.client().consult("the-secret\n!say answer", cwd=None)
    assert world.outcome(answer.job_id).text == "answer"
    assert [path for path in world.home.path.rglob("*") if path.is_file() and b"the-secret" in path.read_bytes()] == []


def test_no_environment_is_stored(world):
    world.env["TOKEN"] = "the-secret"
    world.ask("hi", "echo")
    assert [path for path in world.home.path.rglob("*") if path.is_file() and b"the-secret" in path.read_bytes()] == []
