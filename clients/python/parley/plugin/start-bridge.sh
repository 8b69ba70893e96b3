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
    # Apple's python3 is 3.9, and a desktop app's PATH has none of the places where a newer one is put.
    for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
        [ -n "$python" ] || break
        python=$(PATH="$PATH:$HOME/.local/bin:${PARLEY_SEARCH_PATH-/opt/homebrew/bin:/usr/local/bin}" command -v "$python") || continue
        case "$python" in /*) ;; *) continue ;; esac
        ! "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null 2>/dev/null || break
    done
    if [ -z "$python" ]; then
        echo "Parley needs Python 3.11 or newer, and found none. Install one, as with 'brew install python'." >&2
        exit 1
    fi
    "$python" -I -m venv --clear "$environment" </dev/null >&2  # an install that failed may have left another Python's
    "$environment/bin/python" -I -m pip install --quiet "$clone" </dev/null >&2
fi
exec "$environment/bin/parley-mcp"
