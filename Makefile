BIN := .venv/bin
PYTHON ?= python3
# One thread a worker, or torch's threads spend their time waiting for each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test quick lint format docs

demo: .venv/installed
	$(BIN)/evenhand demo

test: .venv/installed
	$(PYTEST) --cov --cov-report json:coverage.json
	$(BIN)/python tests/package_coverage.py coverage.json

quick: .venv/installed
	$(PYTEST) -m "not models and not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict evenhand
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

docs: .venv/installed
	$(BIN)/python docs/reference/build.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
