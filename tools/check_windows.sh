#!/bin/sh
# Install the built wheel into Windows' Python under Wine, and run tests/runtime/test_windows.py on it.
set -eu
cd "$(dirname "$0")/.."
root=$(pwd) windows=${REFPIPE_SHARED:-$(pwd)/../shared}/tools/windows.sh
PATH=$root/.venv/bin:$PATH

if [ ! -x "$windows" ]; then
    echo "Windows was not tested: $windows, which sets Wine up, is not in this repository. Set REFPIPE_SHARED."
    exit 0
fi
if [ "$(id -u)" != 0 ] || ! command -v micromamba >/dev/null; then
    echo "Testing under Wine needs root, for a private mount, and micromamba, for Windows' Python." >&2
    exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv build --quiet --wheel --python python --out-dir "$scratch"
"$windows" --install --constraint constraints.txt "$scratch"/*.whl pytest

# Away from the checkout, only the installed refpipe can be imported. It shares this machine's models.
mkdir -p "$scratch/tests/runtime" "$scratch/data" "$scratch/cache"
cp tests/runtime/test_windows.py "$scratch/tests/runtime"
cp data/walk-side.mp4 "$scratch/data"
cp -r "$(python -c 'from refpipe.tracking.models.files import cache_folder; print(cache_folder())')" "$scratch/cache"
cd "$scratch"
REFPIPE_CACHE=Z:$scratch/cache "$windows" -m pytest -v --durations 3 tests "$@"
