PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/train,demo.installed
	$(BIN)/edgeagent demo

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses 4 --dist loadgroup

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.installed
	$(BIN)/python -m benchmarks.speed

.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.PRECIOUS: $(BIN)/pip
