# Sourced by test/aws/run.sh and bench/cost/run.sh, from the repository's root. Installs the emulators if they are not
# there, puts Lambda's Node on the PATH, and gives the run a scratch folder that goes when it ends.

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

need node node nodejs=24
# moto-server.py changes moto's internals, so its version is pinned.
need moto moto_server moto=5.1.22 flask flask-cors cfn-lint=1.47.1

export PATH="$DRAGLINE_TOOLS/node/bin:$PATH"
TMPDIR="$(mktemp -d)"
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
