PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DATA ?= $(SENTILAB_TEST_DATA)

.PHONY: run test lint bench install pins

run: install
	@$(BIN)/sentilab

test: install
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install -q -c requirements.txt -e '.[bench]'
	$(BIN)/python -m bench $(DATA)

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sentilab needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	$(BIN)/python -m compileall -q backend tui sentilab.py
	touch $@

# Pins the versions now installed. torch's own dependencies differ by platform and build, so they are left to it.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia-c|nvidia-n|cuda-|triton)' > requirements.txt
