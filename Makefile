# Python for Windows puts an environment's programs in Scripts. The recipes there need a POSIX shell, such as Git Bash.
WINDOWS := $(if $(wildcard .venv/bin),,$(wildcard .venv/Scripts)$(filter Windows_NT,$(OS)))
PYTHON ?= $(if $(WINDOWS),python,python3)
BIN := .venv/$(if $(WINDOWS),Scripts,bin)
PIP := $(BIN)/pip$(if $(WINDOWS),.exe)
BENCHMARKS ?= peers speed images opinions shifts tabular regression text promises regions maps labelling labels balancing bayes dashboard scale crowd cluster limits
SOURCES := pyproject.toml requirements.txt

.PHONY: run test lint docs bench

run: .venv/installed
	$(BIN)/alice-viz $(ARGS)

# A process for each core is quicker than threads inside the small fits; ARGS=-n0 runs the tests in one.
# They start Python a hundred times, so bytecode is kept.
test: export OMP_NUM_THREADS = 1
test: export OPENBLAS_NUM_THREADS = 1
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/installed-dev
	$(BIN)/python -m scripts.get_chromium
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# From nothing each time, so that the tutorials run on today's code and no warning hides in a page that was kept.
docs: export OMP_NUM_THREADS = 1
docs: export OPENBLAS_NUM_THREADS = 1
docs: .venv/installed-dev
	rm -rf build/docs
	$(BIN)/sphinx-build -M html . build/docs --conf-dir docs --fail-on-warning $(ARGS)

# docs/benchmarks.md says what the folder DATA holds.
bench: .venv/installed-dev
	@test -d "$(DATA)" || { echo "Give the benchmarks' data folder: make bench DATA=DIR" >&2; exit 2; }
	$(PIP) install --editable ".[peers]"
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name --data "$(DATA)" || exit; done

$(PIP):
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(PIP)
	$(PIP) install --editable ".[bayes]"
	touch $@

.venv/installed-dev: $(SOURCES) | $(PIP)
	$(PIP) install --editable ".[dev]"
	touch .venv/installed $@
