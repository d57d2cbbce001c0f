#!/usr/bin/env bash
# Trains triphones on spliced MFCCs under LDA and MLLT, and decodes.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage tri2 "$@"
