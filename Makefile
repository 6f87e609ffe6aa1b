PYTHON ?= python3
VENV ?= .venv
LOCAL_MODEL := hf/HuggingFaceTB/SmolLM2-135M-Instruct
MODEL ?= $(LOCAL_MODEL)
BIN := $(VENV)/bin
LATEST := build/latest
DEMO_LOGS := logs/demo/$(shell date +%Y%m%d-%H%M%S)

ifeq ($(MODEL),$(LOCAL_MODEL))
# A model this small rambles, and float32 is the fast type on a CPU.
DEMO_OPTIONS := -M dtype=float32 -M device=cpu -M do_sample=false --max-tokens 128
endif

# The install compiles nothing, to be quick. With this set, every process would compile Inspect again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-fast test-sequences test-real test-latest test-lowest lint wheel-check constraints

install: $(VENV)/.tools

demo: $(if $(filter hf/%,$(MODEL)),$(VENV)/.local,$(VENV)/.tools)
	$(BIN)/inspect-benchmarks run mmlu hle apex_shortlist frontierscience --model $(MODEL) $(DEMO_OPTIONS) \
		$(if $(filter hf/%,$(MODEL)),-T mmlu.method=logprob) \
		-T dataset_name=sample -T grading=rules -T track=olympiad --epochs 1 --workers 1 --log-dir $(DEMO_LOGS)
	$(BIN)/inspect-benchmarks report $(DEMO_LOGS) --html logs/demo/report.html >/dev/null

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

test-fast: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not slow"

test-sequences: $(VENV)/.dev
	SEQUENCES=150 $(BIN)/pytest -q --timeout=0 tests/commands/test_together.py

# Without llama-server most of these tests skip, and PyTorch is not installed for the rest.
test-real: $(VENV)/.dev $(if $(shell command -v llama-server),$(VENV)/.real)
	$(BIN)/pytest -q tests/real

test-latest:
	$(PYTHON) -m venv --clear $(LATEST)
	$(LATEST)/bin/pip install --quiet --no-compile --editable . psutil pytest pytest-timeout
	$(LATEST)/bin/pip show inspect-ai | grep ^Version
	$(LATEST)/bin/pytest -q tests/inspect/test_contract.py

test-lowest: $(VENV)/.dev
	$(BIN)/python -m tests.check_install lowest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.dev
	$(BIN)/python -m tests.check_install wheel

# Pins what the environment holds now. To upgrade, install the new versions into it first.
constraints: $(VENV)/.dev $(VENV)/.real
	echo "# The versions that the tests and the demo run on. Rewritten by 'make constraints'." > constraints.txt
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' >> constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.tools $(VENV)/.local $(VENV)/.real $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[$*]"
	@touch $@
