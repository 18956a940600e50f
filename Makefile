PYTHON ?= python3
BIN := .venv/bin
NEW_GIT ?= .venv/git/bin

.PHONY: demo test lint prove hosts bench docs screenshots

demo: .venv/.installed
	$(BIN)/spectask demo

test: .venv/.dev-installed
	$(BIN)/pytest -q -n auto

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

prove: .venv/.dev-installed $(NEW_GIT)/git
	PATH="$(abspath $(NEW_GIT)):$$PATH" $(BIN)/pytest -v -rP -n auto --dist worksteal --durations 10 -m full

hosts: .venv/.dev-installed
	$(BIN)/python -m tests.hosts $(HOSTS)

bench: .venv/.dev-installed
	$(BIN)/python -m compileall -q core spectask_tui
	$(BIN)/python -m tests.benchmarks

docs: .venv/.dev-installed
	$(BIN)/python -m scripts.reference

screenshots: .venv/.dev-installed
	$(BIN)/python -m scripts.screenshots

.venv/git/bin/git:
	micromamba create -q -y -p $(CURDIR)/.venv/git -c conda-forge git

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/.installed
