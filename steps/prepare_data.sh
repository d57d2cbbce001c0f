#!/usr/bin/env bash
# Checks the corpus, and prepares its sets, lexicon and language model.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage data "$@"
