#!/bin/sh
# Install refpipe outside the checkout, as a user would, and block the sample clip with each install:
# the wheel with `uv tool install`, and the source by a git URL with pip.
set -eu
cd "$(dirname "$0")/.."
root=$(pwd) scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$root/.venv/bin/python uv=$root/.venv/bin/uv

"$uv" build --quiet --python "$python" --out-dir "$scratch/dist"
cp data/walk-side.mp4 "$scratch/a clip.mp4"
cd "$scratch"

UV_TOOL_DIR=$scratch/tools UV_TOOL_BIN_DIR=$scratch/bin \
    "$uv" tool install --quiet --python "$python" --constraints "$root/constraints.txt" dist/*.whl
bin/refpipe block "a clip.mp4" --end 2 --quality draft --out from-wheel
bin/refpipe cycle "heavy walk" --out from-words

# uv puts the dependencies in from its cache, since pip would take minutes over them.
"$python" -m venv by-pip
"$uv" pip install --quiet --python by-pip/bin/python --constraint "$root/constraints.txt" -r "$root/pyproject.toml"
mkdir source && tar -xzf dist/*.tar.gz -C source --strip-components 1
git -C source init --quiet && git -C source add --all
git -C source -c user.name=refpipe -c user.email=refpipe@localhost commit --quiet --message "The source"
by-pip/bin/pip install --quiet "git+file://$scratch/source"
by-pip/bin/refpipe block "a clip.mp4" --end 2 --quality draft --out from-git

for out in from-wheel from-words from-git; do
    test -s "$out/blocking.blend"
done
echo "Both installs work."
