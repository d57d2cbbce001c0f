#!/usr/bin/env bash
# Trains the network that the config calls NAME, on a GMM's alignments or end to end, and decodes.
# Takes NAME, such as dnn or cnn, and then the options of run.sh.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
exec hybrid stage "$@"
