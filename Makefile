PYTHON ?= python3
BIN := .venv/bin
NEW_GIT ?= .venv/git/bin
NEW_GH ?= .venv/gh/bin
SCHEMA := .venv/github/node_modules/@octokit/graphql-schema/schema.graphql
GH_TESTS := tests/core/landing/test_pull_requests.py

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

prove: .venv/.dev-installed $(NEW_GIT)/git $(NEW_GH)/gh $(SCHEMA)
	GITHUB_SCHEMA=$(SCHEMA) $(BIN)/pytest -q -n auto $(GH_TESTS)
	GITHUB_SCHEMA=$(SCHEMA) PATH="$(abspath $(NEW_GH)):$$PATH" $(BIN)/pytest -q -n auto $(GH_TESTS)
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

.venv/gh/bin/gh:
	micromamba create -q -y -p $(CURDIR)/.venv/gh -c conda-forge gh

$(SCHEMA):
	npm install --prefix .venv/github --ignore-scripts --no-audit --loglevel=error @octokit/graphql-schema@16.0.0

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/.installed
