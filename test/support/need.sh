# Sourced by the scripts that install the tests' tools.

export DRAGLINE_TOOLS="${DRAGLINE_TOOLS:-$HOME/.cache/dragline-tools}"

# need NAME PROGRAM PACKAGE...
need() {
  local prefix="$DRAGLINE_TOOLS/$1" program="$2"
  shift 2
  # The mark outlives an install that was cut short, which may have left the program but not all that it needs.
  [ -x "$prefix/bin/$program" ] && [ ! -e "$prefix.partial" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install $* from conda-forge. Install it and run this again." >&2
    exit 1
  fi
  mkdir -p "$DRAGLINE_TOOLS"
  touch "$prefix.partial"
  for _ in 1 2 3; do
    rm -rf "$prefix"
    if micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"; then
      rm "$prefix.partial"
      return
    fi
  done
  exit 1
}
