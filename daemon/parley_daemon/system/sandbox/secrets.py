"""Where people keep their keys. No command sees these."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains", ".netrc", ".git-credentials"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/gh", ".config/git/credentials", ".vault-token"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token", ".env"),
    *(".bash_history", ".zsh_history", ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"),
    *(".config/pypoetry/auth.toml", ".local/share/uv/credentials"),
    *(".colima", ".orbstack/run", ".rd/docker.sock"),  # whoever reaches a container engine's socket can do anything
    *("Library/Application Support/Claude", ".config/Claude"),  # the keys of Claude Desktop's MCP servers
)
# Each variable names a secret, or the folder that has these.
_BY_VARIABLE = {
    "GOOGLE_APPLICATION_CREDENTIALS": ("",),
    "AWS_SHARED_CREDENTIALS_FILE": ("",),
    "AWS_CONFIG_FILE": ("",),
    "KUBECONFIG": ("",),
    "NPM_CONFIG_USERCONFIG": ("",),
    "CARGO_HOME": ("credentials", "credentials.toml"),
    "XDG_CONFIG_HOME": ("gh", "gcloud", "git/credentials", "pypoetry/auth.toml"),
}


def secret_paths(env: Mapping[str, str]) -> list[Path]:
    """Return the usual places of keys, whether or not anything is there."""
    paths = [Path(env.get("HOME") or "/", name) for name in _IN_HOME]
    for variable, names in _BY_VARIABLE.items():
        if env.get(variable, "").startswith("/"):
            paths += [Path(env[variable], name) for name in names]
    return paths


def real_places(paths: Iterable[Path]) -> list[Path]:
    """Return where each path really is. A link has two places: its own, and that of what it leads to."""
    places = (
        place for path in paths for place in (Path(os.path.realpath(path.parent), path.name), os.path.realpath(path))
    )
    return list(dict.fromkeys(map(Path, places)))
