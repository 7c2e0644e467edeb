# Sourced by test/aws/run.sh and bench/cost/run.sh, from the repository's root. Installs the emulators if they are not
# there, puts Lambda's Node on the PATH, and gives the run a scratch folder that goes when it ends.

source test/support/need.sh

need node node nodejs=24
# moto-server.py changes moto's internals, so its version is pinned.
need moto moto_server moto=5.1.22 flask flask-cors cfn-lint=1.47.1

export PATH="$DRAGLINE_TOOLS/node/bin:$PATH"

# AWS's runtime interface client, which Lambda runs a handler with. It builds its own curl, against this Node's headers.
ric="$DRAGLINE_TOOLS/ric-4.0.2"
if [ ! -e "$ric/node_modules/aws-lambda-ric/rapid-client.node" ]; then
  npm_config_nodedir="$DRAGLINE_TOOLS/node" CPATH="$DRAGLINE_TOOLS/node/include" CFLAGS=-O0 \
    npm install --prefix "$ric" --no-audit --no-fund aws-lambda-ric@4.0.2 >&2 ||
    { echo "aws-lambda-ric did not build. It needs Linux, cmake, make, g++, python3 and xz." >&2 && exit 1; }
fi

TMPDIR="$(mktemp -d)"
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
