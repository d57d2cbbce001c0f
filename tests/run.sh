#!/usr/bin/env bash
# Installs what it needs, then checks style, types, layering and behaviour. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
export HYBRID_EXTRAS=train,cluster,dev
. ./path.sh

ruff check .
ruff format --check .
mypy
lint-imports
shellcheck -x run.sh path.sh steps/*.sh tests/run.sh .ci/run
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
