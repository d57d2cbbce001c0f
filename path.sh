# shellcheck shell=bash
# Puts `hybrid` on PATH, making .venv on first use. Source it from bash or zsh.
# PYTHON picks the interpreter; HYBRID_EXTRAS the optional dependencies.

HYBRID_ROOT=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
export HYBRID_ROOT HYBRID_CORPUS="$HYBRID_ROOT/data"

hybrid_install() {
  local venv=$HYBRID_ROOT/.venv extras=${HYBRID_EXTRAS:-train} python
  local stamp=$venv/installed-$extras wanted
  wanted="$venv $(cksum <"$HYBRID_ROOT/pyproject.toml")"
  [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ] && return
  if [ ! -x "$venv/bin/pip" ]; then
    for python in "${PYTHON:-python3}" python3.13 python3.12 python3.11 ''; do
      [ -n "$python" ] || { echo "error: Python 3.11 or later is needed; set PYTHON to it" >&2; return 1; }
      "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    "$python" -m venv "$venv" || return
  fi
  echo "Installing hybrid and its dependencies into $venv" >&2
  "$venv/bin/python" -m pip install --quiet --editable "${HYBRID_ROOT}[$extras]" >&2 &&
    echo "$wanted" >"$stamp"
}

hybrid_install || return

# numba recompiles a kernel when its own file changes, but not when a kernel that it calls does.
for hybrid_shared in arrays search/lanes search/densities search/scores search/heap search/tokens gmm/mixtures lang/backoff; do
  find "$HYBRID_ROOT/hybrid" -name '*.nbi' ! -newer "$HYBRID_ROOT/hybrid/$hybrid_shared.py" -delete
done

case $PATH in
  "$HYBRID_ROOT/.venv/bin:"*) ;;
  *) export PATH="$HYBRID_ROOT/.venv/bin:$PATH" ;;
esac
