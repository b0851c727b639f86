#!/usr/bin/env bash
# Follow the README as a new user does: install outside the checkout, teach, export, and ask the
# GGUF file. It needs llama.cpp on the PATH.
#
#     [PACKAGES=DIR] scripts/try_install.sh WHEEL_OR_GIT_URL [FLAGS_FOR_TEACH...]
#
# pip does not install again what the folder PACKAGES holds, such as torch.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
python3 -m venv "$work/venv"
source "$work/venv/bin/activate"
if [[ ${PACKAGES:-} ]]; then
  realpath "$PACKAGES" >"$(python -c 'import site; print(site.getsitepackages()[0])')/reused.pth"
fi
pip install --quiet --no-compile --constraint "$checkout/constraints.txt" "$1"

cd "$work"
python -c 'import factloom, sys; assert factloom.__file__.startswith(sys.prefix), factloom.__file__'
mkdir notes
cp "$checkout/examples/tutorial/checkpoints.md" notes/
cp "$checkout/examples/tutorial/questions.csv" .
factloom teach notes/ --questions questions.csv --out runs/notes "${@:2}"
factloom export runs/notes --to notes-gguf --format gguf --quantize q8_0
factloom eval notes-gguf/model.gguf --questions questions.csv
