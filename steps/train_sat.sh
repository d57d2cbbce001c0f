#!/usr/bin/env bash
# Trains speaker-adapted triphones with fMLLR, and decodes in two passes.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage tri3 "$@"
