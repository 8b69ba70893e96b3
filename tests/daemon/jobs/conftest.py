import pytest


@pytest.fixture
def gemini(world):
    """A child that bears gemini's name, and prints the events that its prompt gives."""
    world.install_fake("gemini")
    world.configure("[agents.gemini]\nwarm = false")
