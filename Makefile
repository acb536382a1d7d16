PYTHON ?= python3
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
INSTALLED := .venv/.installed

.PHONY: install demo test test-wheel test-newest test-oldest lint lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/pipeline demo

# Three processes for two cores, since the tests of clusters and deadlines often wait.
test: install
	$(BIN)/pytest -n 3 --dist loadfile

test-wheel: install
	$(BIN)/pytest -m wheel tests/wheel

# These two make environments of their own, and download several GB the first time.
test-newest: install
	.ci/test-newest

test-oldest: install
	.ci/test-oldest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what .venv holds now. They are constraints, so a package that another platform does not need is not installed.
lock:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
