#!/usr/bin/env bash
# Resolve factloom and its extras from wheels alone, for each platform and Python that it claims.
# It needs uv, and installs nothing.
set -uo pipefail
cd "$(dirname "$0")/.."
export MACOSX_DEPLOYMENT_TARGET=14.0
status=0
for platform in {x86_64,aarch64}-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc; do
  for python in 3.11 3.12 3.13 3.14; do
    if uv pip compile pyproject.toml --extra documents --extra datasets --only-binary :all: \
      --python-platform "$platform" --python-version "$python" --quiet >/dev/null; then
      echo "$platform, Python $python: resolves"
    else
      echo "$platform, Python $python: FAILS"
      status=1
    fi
  done
done
exit $status
