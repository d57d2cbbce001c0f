#!/usr/bin/env bash
# Computes the MFCCs of train, dev and test.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage features "$@"
