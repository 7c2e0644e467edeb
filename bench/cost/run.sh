#!/usr/bin/env bash
# Crawls the PostgreSQL manual through the emulated stack, and prices the calls. Needs Debian and micromamba.
# Arguments are the numbers of workers to try. The default is 4, 2 and 16.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/aws/tools.sh

if ! dpkg -s postgresql-doc-15 >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update
  $sudo apt-get install -y --no-install-recommends postgresql-doc-15
fi

npm run --silent build
node bench/cost/run.ts /usr/share/doc/postgresql-doc-15/html "$@"
