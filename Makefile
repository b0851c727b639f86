PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OLDER := .venv/transformers-4
LLAMA_CPP := .venv/runtimes/llama.cpp-9222
OLLAMA := .venv/runtimes/ollama-0.24.0
CACHE := .venv/factloom-cache

.PHONY: install demo runtimes converter oracles test pytest lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PIP_FLAGS) --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/factloom demo

# GGUF exports are asked in llama.cpp and Ollama. Without this target, those tests skip.
# Each has a folder of its own, or Ollama would load llama.cpp's libraries.
runtimes: $(LLAMA_CPP) $(OLLAMA)

# One at a time, as they share micromamba's cache.
$(OLLAMA): | $(LLAMA_CPP)

.venv/runtimes/%:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge '$(subst -,=,$*)=cpu*'

# The tests hold exports against transformers 4, in a folder of its own, and llama.cpp's converter.
oracles: $(OLDER) converter

$(OLDER): $(INSTALLED)
	rm -rf $@
	$(BIN)/python -m pip install --quiet --target $@ --no-deps --no-compile \
		transformers==4.57.6 huggingface_hub==0.36.2 tokenizers==0.22.2

converter: $(CACHE)

# It is fetched as `export` fetches it.
$(CACHE): src/factloom/exports/gguf/converter.py | $(INSTALLED)
	FACTLOOM_CACHE=$@ $(BIN)/python -c 'from factloom.console import Progress; \
		from factloom.exports.gguf.converter import find_converter; find_converter(Progress())' \
		|| { rm -rf $@; exit 1; }
	touch $@

# mypy fills the time in which the tests wait for their downloads.
test: install
	$(MAKE) --jobs 2 lint pytest

pytest: oracles
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .import_linter_cache
