import pytest

from support.real_clis import AGENTS, WARM_AGENTS


def use_file_driver(world):
    world.configure("".join(f"[agents.{name}]\nwarm = false\n" for name in WARM_AGENTS))


@pytest.fixture(params=[*AGENTS, *(f"{name}, one-shot" for name in WARM_AGENTS)])
def agent(request, world):
    """Each real CLI, on each of its drivers."""
    name, _, one_shot = request.param.partition(", ")
    if one_shot:
        use_file_driver(world)
    return name


@pytest.fixture(params=["acp", "file"])
def driver(request, world):
    if request.param == "file":
        use_file_driver(world)
    return request.param
