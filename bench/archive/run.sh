#!/usr/bin/env bash
# Measures the archive on the PostgreSQL manual: "local" for CPU time, and "stack" for calls on the emulated stack.
# "cost" prices it in virtual time. Needs Debian's postgresql-doc-15, nginx and time, and for the last two micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
npm run --silent build
if [ "${1:-local}" = local ]; then
  node bench/archive/run.mjs "${@:2}"
else
  source test/aws/tools.sh
  node "bench/archive/$1.ts"
fi
