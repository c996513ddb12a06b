#!/bin/sh
# Check that what an install picks on Windows and macOS comes as wheels alone, since animators have no compiler.
set -eu
cd "$(dirname "$0")/.."
uv=${UV:-.venv/bin/uv} picked=$(mktemp)
trap 'rm -f "$picked"' EXIT
export MACOSX_DEPLOYMENT_TARGET=14.0

resolve() { "$uv" pip compile --quiet --python-version 3.13 --python-platform "$platform" "$@"; }

for platform in x86_64-pc-windows-msvc aarch64-apple-darwin; do
    for constraints in "" --constraints=constraints.txt; do
        # An install does not ask for wheels, so neither does the first step: it would pick older versions.
        resolve pyproject.toml --extra dask $constraints >"$picked"
        resolve - --no-deps --only-binary :all: <"$picked" >/dev/null
        echo "$platform ${constraints:-unconstrained}: wheels alone"
    done
done
