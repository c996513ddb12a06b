#!/bin/sh
# Make .venv, see to the system libraries, and get the models. Does nothing that is already done.
set -eu
cd "$(dirname "$0")/.."

is_313() { "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 13))' 2>/dev/null; }

find_python() {
    for python in "${PYTHON:-python3.13}" python3.13 python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13*/bin/python; do
        if is_313 "$python"; then echo "$python"; return; fi
    done
    uv=$(command -v uv || true)
    if [ -z "$uv" ] && python3 -m venv build/uv >&2 && build/uv/bin/pip install --quiet uv >&2; then
        uv=build/uv/bin/uv
    fi
    if [ -n "$uv" ] && { "$uv" python find --system 3.13 >/dev/null 2>&1 || "$uv" python install 3.13 >&2; }; then
        "$uv" python find --system 3.13
        return
    fi
    echo "refpipe needs Python 3.13, and none could be found or fetched." >&2
    echo "Install it from python.org, then run: PYTHON=/path/to/python3.13 make setup" >&2
    return 1
}

if ! is_313 .venv/bin/python; then
    python=$(find_python)
    "$python" -m venv --clear .venv
fi

wanted=$(cat pyproject.toml constraints.txt | cksum)
if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
    echo "Installing Python packages (about 1 GB, once)" >&2
    .venv/bin/python -m pip install --quiet --constraint constraints.txt uv
    # uv is much faster, but only pip reads a mirror from pip's own settings.
    .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python --constraint constraints.txt --editable '.[dev,dask]' ||
        .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,dask]'
    echo "$wanted" >.venv/installed
fi

# An editable install leaves refpipe's own code to be compiled on each start, where Python may not keep it.
.venv/bin/python -m compileall -q refpipe

packages=$(.venv/bin/python -c 'from refpipe.runtime.machine import missing_packages as m; print(*m())')
if [ -n "$packages" ] && command -v apt-get >/dev/null; then
    sudo=
    [ "$(id -u)" = 0 ] || sudo="sudo -n"
    # shellcheck disable=SC2086
    { $sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages >/dev/null; } ||
        echo "The system libraries could not be installed from here." >&2
fi

.venv/bin/refpipe doctor --fetch
