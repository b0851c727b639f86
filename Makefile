PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OLDER := .venv/transformers-4
RUNTIMES := .venv/runtimes
CACHE := .venv/factloom-cache

.PHONY: install demo runtimes converter test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/factloom demo

# Exported models must also work in transformers 4, which the tests run from a folder of its own.
$(OLDER): $(INSTALLED)
	rm -rf $@
	$(BIN)/python -m pip install --target $@ --no-deps transformers==4.57.6 huggingface_hub==0.36.2 \
		tokenizers==0.22.2 requests urllib3 charset_normalizer

# GGUF exports are asked in llama.cpp and Ollama. Without this target, those tests skip.
# Each has a folder of its own, or Ollama would load llama.cpp's libraries.
runtimes: $(RUNTIMES)/llama.cpp-9222 $(RUNTIMES)/ollama-0.24.0

$(RUNTIMES)/%: | $(INSTALLED)
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge '$(subst -,=,$*)=cpu*'

# They are also held against llama.cpp's converter, fetched as `export` fetches it.
converter: install
	FACTLOOM_CACHE=$(CACHE) $(BIN)/python -c 'from factloom.console import Narrator; \
		from factloom.serving.gguf.converter import find_converter; find_converter(Narrator())'

test: lint $(OLDER) converter
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .import_linter_cache
