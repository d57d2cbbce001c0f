#!/usr/bin/env bash
# Trains triphones on MFCCs with deltas, and decodes.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage tri1 "$@"
