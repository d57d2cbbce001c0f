#!/usr/bin/env bash
# Trains GMM-HMM and neural recognisers on a corpus, and compares their error rates.
#
#   ./run.sh [--corpus DIR] [--config FILE] [--exp DIR] [--stage NAME] [--stop-stage NAME] [--jobs N]
#   ./run.sh --init MODEL --corpus DIR    fine-tunes a network instead
#   ./run.sh --scheduler ADDRESS          works on a Dask cluster (docs/clusters.md)
#
# Each stage is a script in steps/, and redoes only what changed. `hybrid stages` lists them, from
# hybrid/recipe/stages.py. Without --corpus, the corpus is the synthetic Spanish one in data/.
set -euo pipefail
. "$(dirname "$0")/path.sh"

for argument in "$@"; do
  case $argument in -h | --help) exec hybrid run --help ;; esac
done

export HYBRID_RUN=$$ # Keeps other runs out of the folder between stages too.
scripts=$(hybrid stages "$@")
while read -r -u 3 script name; do
  "$HYBRID_ROOT/steps/$script" ${name:+"$name"} "$@"
done 3<<<"$scripts"
hybrid results "$@"
