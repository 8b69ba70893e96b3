"""Which of the user's environment variables a command gets: those that toolchains need, and no keys."""

import re
from collections.abc import Mapping
from pathlib import Path

from parley_common.config import CommandsConfig
from parley_common.home import DEPTH_VARIABLE
from parley_daemon.system.environment import as_the_user_has_it
from parley_daemon.system.processes.inheritance import UMASK_VARIABLE
from parley_daemon.system.sandbox.policy import Backend
from parley_daemon.system.sandbox.view import WorkspaceView

# A list of what may pass, since a secret can have any name.
_NAMES = (
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TERM|NO_COLOR|FORCE_COLOR|CI|SOURCE_DATE_EPOCH",
    r"XDG_(CACHE|CONFIG|DATA|STATE)_HOME|XDG_(CONFIG|DATA)_DIRS|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|(?i:(https?|all|no)_proxy)",
    r"CC|CXX|FC|AR|LD|(C|CXX|CPP|F|LD|MAKE)FLAGS|LDLIBS|(LD_|DYLD_)?LIBRARY_PATH|CPATH|C(PLUS)?_INCLUDE_PATH",
    r"SDKROOT|DEVELOPER_DIR|MACOSX_DEPLOYMENT_TARGET|VIRTUAL_ENV|(PYTHON|RUST|CLASSPATH)\w*|(VOLTA|GEM|M2)_(HOME|PATH)",
    r"GO(PATH|ROOT|BIN|FLAGS|CACHE|MODCACHE|OS|ARCH|WORK|ENV|PROXY|NOPROXY|SUMDB|NOSUMDB|PRIVATE|TOOLCHAIN|EXPERIMENT)",
    r"GO(DEBUG|MAXPROCS|111MODULE)|DJANGO_SETTINGS_MODULE|RAILS_ENV|RUBY(LIB|OPT)|PERL5LIB|(?i:npm_config_\w+)",
    r"(PKG_CONFIG|CMAKE|CTEST|CCACHE|CUDA|OMP|CGO|CARGO|JAVA|MAVEN|GRADLE|DOTNET|ASDF|MISE|RBENV|NIX)_\w+",
    r"(PYENV|CONDA|PIP|UV|POETRY|PDM|HATCH|TOX|PYTEST|NODE|NVM|FNM|PNPM|YARN|COREPACK|BUN|DENO)_\w+|TOXENV",
    f"{DEPTH_VARIABLE}|{UMASK_VARIABLE}",
)
_FOR_TOOLCHAINS = re.compile("|".join(_NAMES))
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|KEY|AUTH|CREDENTIAL|USERNAME|COOKIE|OTP|_JWT", re.I)
_PASSWORD_IN_URL = re.compile(r"://[^/\s]+@")
_OF_THE_SESSION = re.compile(r"_|PWD|OLDPWD|SHLVL|TMPDIR|PARLEY_\w+")
_NAMES_A_CACHE = re.compile(r"\w*(CACHE|CACHE_DIR|CACHE_FOLDER|_HOME|STORE_DIR|DATA_DIR|VIRTUALENVS_PATH)|GOPATH", re.I)
_LOADS_CODE = re.compile(r"PATH|(LD|DYLD|NODE)_\w+|BASH_ENV|ENV")


def command_environment(
    env: Mapping[str, str], commands: CommandsConfig, moved: WorkspaceView | None
) -> dict[str, str]:
    """Return the variables that a command may have. `moved` is the workspace, if that is not at the original's path."""
    passed = {name: value for name, value in as_the_user_has_it(env).items() if _may_pass(name, value, commands)}
    if moved is None:
        return passed
    if moved.python_path:
        passed["PYTHONPATH"] = ":".join(filter(None, (passed.get("PYTHONPATH"), *map(str, moved.python_path))))
    if moved.virtual_env:
        passed["VIRTUAL_ENV"] = str(moved.virtual_env)
    return {name: moved.repointed(value) for name, value in passed.items()}


def withheld_variables(env: Mapping[str, str], commands: CommandsConfig) -> list[str]:
    """Return the names of the variables that the user's terminal has, and a command does not."""
    names = [name for name, value in env.items() if not _may_pass(name, value, commands)]
    return sorted(name for name in names if name.isidentifier() and not _OF_THE_SESSION.fullmatch(name))


def cache_folders(passed: Mapping[str, str]) -> list[Path]:
    """Return the folders that the variables name as a tool's cache or home."""
    return [Path(value) for name, value in passed.items() if _NAMES_A_CACHE.fullmatch(name) and value.startswith("/")]


def loads_code(name: str) -> bool:
    """Return whether the variable could make the sandbox's own program load a file of the copy."""
    return _LOADS_CODE.fullmatch(name) is not None


def adjustments(backend: Backend, passed: Mapping[str, str], tmp: Path, *, has_network: bool) -> dict[str, str]:
    """Return the variables with which tools get by in this sandbox as they do outside."""
    # uv takes any copy of a project for a changed one, and would ask its index before it builds that from its cache.
    adjusted = {} if has_network else {"UV_OFFLINE": "1"}
    if backend.overlays:
        return adjusted
    # The caches stay where they are, read-only. These tools cannot work with such a one, or must be told of it.
    adjusted |= {name: str(tmp / name.lower()) for name in ("npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR")}
    adjusted |= {"CCACHE_READONLY": "1", "CCACHE_TEMPDIR": str(tmp)}
    adjusted["GODEBUG"] = f"goindex=0,{passed.get('GODEBUG', '')}".rstrip(",")  # Go's index must be written
    if not has_network:
        adjusted["UV_NO_SYNC"] = "1"
    if not backend.can_mount:  # not even a new cache could be made
        go_cache = Path(passed.get("XDG_CACHE_HOME") or f"{passed.get('HOME')}/.cache", "go-build")
        adjusted["xcrun_db"] = str(tmp / "xcrun_db")  # the cache of Apple's git, make and python3
        adjusted["XDG_CACHE_HOME"] = str(tmp / "cache")
        adjusted["GOCACHE"] = passed.get("GOCACHE") or str(go_cache if go_cache.is_dir() else tmp / "go-build")
    return adjusted


def _may_pass(name: str, value: str, commands: CommandsConfig) -> bool:
    if name in commands.env:
        return True
    is_secret = _SECRET_NAME.search(name) or _PASSWORD_IN_URL.search(value)
    return _FOR_TOOLCHAINS.fullmatch(name) is not None and not is_secret
