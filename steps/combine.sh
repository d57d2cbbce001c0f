#!/usr/bin/env bash
# Rescores and combines the lattices of the systems that the config's section NAME is `of`.
# Takes NAME, such as combined, and then the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage "$@"
