#!/usr/bin/env bash
# Runs one of this folder's measurements in virtual time, on Lambda's Node. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/aws/tools.sh

npm run --silent build
node --max-old-space-size=8000 "bench/cost/$1.ts" "${@:2}"
