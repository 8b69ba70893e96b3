"""The fixtures of the registry's tests."""

import pytest

from support.mail_project import MailProject


@pytest.fixture
def mail(world):
    return MailProject(world)
