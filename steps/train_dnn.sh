#!/usr/bin/env bash
# Trains a fully connected network on the last GMM's alignments, and decodes.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage dnn "$@"
