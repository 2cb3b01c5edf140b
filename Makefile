PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DATA ?= $(SENTILAB_TEST_DATA)
TESTS ?= -n 2 --dist worksteal
NEWEST_PYTHON ?= 3.15
UV = build/uv/bin/uv

.PHONY: run test test-oldest test-newest lint bench install pins

run: install
	@$(BIN)/sentilab

test: install
	$(BIN)/pytest -q $(TESTS)

# The lower bounds of pyproject.toml, on the oldest Python. The second step adds the test tools, which have no bounds.
test-oldest: $(UV)
	$(UV) venv -q --clear --python 3.11 build/oldest
	$(UV) pip install --python build/oldest --resolution lowest-direct -e .
	$(UV) pip install -q --python build/oldest -e '.[dev]'
	build/oldest/bin/pytest -q $(TESTS)

# The newest releases that pyproject.toml allows, on the newest Python. uv fetches a Python that is missing.
test-newest: $(UV)
	$(UV) venv -q --clear --python $(NEWEST_PYTHON) build/newest
	$(UV) pip install --python build/newest -e '.[dev]'
	build/newest/bin/pytest -q $(TESTS)

$(UV):
	$(PYTHON) -m venv build/uv
	build/uv/bin/pip install -q uv

# mypy and import-linter know nothing of package-dir, so they get the source laid out as it is installed.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/layout && mkdir -p build/layout && cp -Rp sentilab build/layout && cp -Rp backend tui build/layout/sentilab
	cd build/layout && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache
	cd build/layout && $(abspath $(BIN))/lint-imports --no-cache ../../pyproject.toml

bench: install
	$(BIN)/pip install -q -c requirements.txt -e '.[bench]'
	$(BIN)/python -m bench $(DATA)

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sentilab needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	$(BIN)/python -m compileall -q backend tui sentilab
	touch $@

# Pins the versions now installed. torch's own dependencies differ by platform and build, so they are left to it.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia-c|nvidia-n|cuda-|triton)' > requirements.txt
