# Each target installs what it needs into $(VENV), and rebuilds the native libraries when their sources change.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

CPU ?= cortex-a53
COMMAND ?= -m arm_compute_py validate --in-process --sample 10

REPLAY := arm_compute_py/runtime/native
NATIVE_FOLDERS := $(wildcard neon_kernels cl_kernels $(REPLAY))
NATIVE_SOURCES := $(shell find $(NATIVE_FOLDERS) -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cl')
MANIFEST := arm_compute_py/_native/manifest.json

.PHONY: demo race test test-arm test-llama wheel-arm fuzz sanitize lint format dev clean

# IMAGE reaches the shell as a variable, so that any file name will do.
demo: export PICTURE := $(value IMAGE)
demo: $(VENV)/has-demo
	@$(BIN)/python examples/classify_resnet.py $${PICTURE:+"$$PICTURE"}

race: $(VENV)/has-test
	@$(BIN)/python benchmarks/race.py $(MODELS)

test: $(VENV)/has-test
	$(BIN)/python -m pytest $(PYTEST_OPTIONS)

test-arm: dev
	PYTHON=$(BIN)/python .ci/emulate-arm $(CPU) $(COMMAND)

test-llama: $(VENV)/has-test
	$(BIN)/pip install --quiet llama-cpp-python
	$(BIN)/python -m pytest tests/llm/test_against_llama_cpp.py tests/validation/test_against_ggml.py $(PYTEST_OPTIONS)

wheel-arm: dev
	wheel=$$(PYTHON=$(BIN)/python .ci/build-arm-wheel) && install -D -m 644 -t dist "$$wheel"

fuzz: $(VENV)/has-test
	$(BIN)/python tests/fuzz $(FUZZ_OPTIONS)

sanitize: dev
	@mkdir -p build
	$(CXX) -std=c++17 -O1 -g -fsanitize=thread -pthread -Ineon_kernels -I$(REPLAY) -o build/pool_stress \
		tests/runtime/pool_stress.cpp $(addprefix $(REPLAY)/,command_list.cpp pool.cpp turn_lock.cpp)
	TSAN_OPTIONS=halt_on_error=1 build/pool_stress
	PYTHON=$(BIN)/python .ci/sanitize address,undefined tests/fuzz/validate.py $(VALIDATE_OPTIONS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(BIN)/clang-format --dry-run --Werror $(NATIVE_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(NATIVE_SOURCES)

dev: $(VENV)/has-dev
	@touch $(VENV)/has-demo $(VENV)/has-test

clean:
	rm -rf build dist *.egg-info .sconsign.dblite $(VENV)/has-*
	rm -f $(MANIFEST) arm_compute_py/_native/*.so arm_compute_py/_native/declarations.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml setup.py SConstruct $(NATIVE_SOURCES) | $(BIN)/pip
	@echo "Building, and installing the [$*] extra into $(VENV). The first time takes a few minutes."
	@$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
