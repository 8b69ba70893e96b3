#!/bin/sh
# Starts parley-mcp. Where Parley is not installed, it is first installed from the clone that this plugin came from.
# It is never fetched by name: the name parley-mcp belongs to a stranger in the Python package index.
set -eu

for program in "$(command -v parley-mcp || true)" "$HOME/.local/bin/parley-mcp"; do
    case "$program" in /*) [ ! -x "$program" ] || exec "$program" ;; esac
done

plugin=$(cd "${0%/*}" && pwd)
environment="${CLAUDE_PLUGIN_DATA:-$HOME/.parley/plugin}/venv-${plugin##*/}"
if [ ! -x "$environment/bin/parley-mcp" ]; then
    # The plugin runs either in the clone, or in plugins/cache/parley/parley/VERSION, beside plugins/marketplaces.
    for clone in "$plugin/../../../.." "$plugin/../../../../marketplaces/parley" ""; do
        [ ! -f "$clone/protocol/parley_protocol/release.py" ] || break
    done
    if [ -z "$clone" ]; then
        echo "Parley is not installed. Run 'pipx install .' in a clone of its repository." >&2
        exit 1
    fi
    python3 -I -m venv "$environment" </dev/null >&2
    "$environment/bin/python" -I -m pip install --quiet "$clone" </dev/null >&2
fi
exec "$environment/bin/parley-mcp"
