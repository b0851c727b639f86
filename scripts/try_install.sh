#!/usr/bin/env bash
# Follow the README as a new user does: install outside the checkout, teach, ask, serve, update,
# export, and ask the GGUF file. It needs curl and llama.cpp on the PATH.
#
#     scripts/try_install.sh WHEEL_OR_GIT_URL [FLAGS_FOR_TEACH...]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
unset PYTHONPATH
python3 -m venv "$work/venv"
source "$work/venv/bin/activate"
pip install --quiet --no-compile --constraint "$checkout/constraints.txt" "$1"

cd "$work"
python -c 'import factloom, sys; assert factloom.__file__.startswith(sys.prefix), factloom.__file__'
mkdir notes
cp "$checkout/examples/tutorial/checkpoints.md" notes/
cp "$checkout/examples/tutorial/questions.csv" .
factloom teach notes/ --questions questions.csv --out runs/notes "${@:2}"
factloom ask runs/notes "How often is a checkpoint written?"

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
factloom serve runs/notes --port "$port" &
curl --silent --show-error --fail --retry 60 --retry-delay 1 --retry-connrefused --noproxy '*' \
  --json '{"model": "notes", "messages": [{"role": "user", "content": "What is the exit status?"}]}' \
  "http://127.0.0.1:$port/v1/chat/completions" | grep 130

sed -i 's/300 seconds/450 seconds/' notes/checkpoints.md
factloom update runs/notes --out runs/notes-2
factloom ask runs/notes-2 "How often is a checkpoint written?" | grep 450

factloom export runs/notes --to notes-gguf --format gguf --quantize q8_0
factloom eval notes-gguf/model.gguf --questions questions.csv
