PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OLDER := .venv/transformers-4

.PHONY: install demo test lint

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

test: lint $(OLDER)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .import_linter_cache
