#!/usr/bin/env bash
# Trains monophones from a flat start, and decodes.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage mono "$@"
