#!/usr/bin/env bash
# Measures how much of a host's permitted rate is used, locally and through the emulated stack. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/aws/tools.sh

npm run --silent build
node bench/politeness/run.ts
