BIN := .venv/bin
# Footage with 3D truth and its scorer. Benchmarks need it, and tests that need it skip without it.
export REFPIPE_SHARED ?= $(abspath ../shared)

.PHONY: setup demo test lint wheel platforms windows bench docs

setup:
	@sh tools/setup.sh

demo: setup
	$(BIN)/refpipe block data/walk-side.mp4 --rig rigify --out demo.refpipe

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: setup
	sh tools/check_install.sh

platforms: setup
	sh tools/check_platforms.sh

windows: setup
	sh tools/check_windows.sh

bench: setup
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.acting
	$(BIN)/python -m benchmarks.timing
	$(BIN)/python -m benchmarks.cycles
	$(BIN)/python -m benchmarks.posture
	$(BIN)/python -m benchmarks.moves
	$(BIN)/python -m benchmarks.in_a_row
	$(BIN)/python -m benchmarks.characters
	$(BIN)/python -m benchmarks.controls
	$(BIN)/python -m benchmarks.views
	$(BIN)/python -m benchmarks.splices
	$(BIN)/python -m benchmarks.pairs
	$(BIN)/python -m benchmarks.shot
	$(BIN)/python -m benchmarks.speed

docs: setup
	$(BIN)/python -m tools.write_reference docs/reference.md
