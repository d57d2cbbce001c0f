#!/usr/bin/env bash
# Repeats the run for each swept value, seed and fold under [experiment] in the config.
# Takes the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage experiment "$@"
