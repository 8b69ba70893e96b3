"""The releases of Parley that the compatibility tests run: the earlier ones from git history, and today's code."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from parley_protocol.release import VERSION
from parley_protocol.versions import PROTOCOLS
from support.real_clis import TOOLS
from support.waiting import until


@dataclass(frozen=True)
class Release:
    """One release. `folder` is where scripts/test.py has installed it; today's code needs none."""

    version: str
    protocol: str
    folder: Path | None = None

    def env(self, world):
        """Return the world's environment, changed so that Python imports this release."""
        return {**world.env, **({"PYTHONPATH": str(self.folder)} if self.folder else {})}

    def start_daemon(self, world):
        """Start this release's daemon in the world, and wait until it listens."""
        world.popen("python", "-P", "-m", "parley_daemon", "--on-demand", env=self.env(world)).wait()
        until(world.is_up)
        assert world.raw().result("daemon.status")["version"] == self.version


EARLIER = {
    version: Release(version, entry["protocol"], TOOLS / "releases" / entry["commit"])
    for version, entry in tomllib.loads(Path(__file__).with_name("releases.toml").read_text()).items()
}
TODAY = Release(VERSION, PROTOCOLS[-1])
RELEASES = [*EARLIER.values(), TODAY]

needs_history = pytest.mark.skipif(
    not all(release.folder.exists() for release in EARLIER.values()),
    reason="scripts/test.py installs the earlier releases, and needs this repository's git history for that",
)
