#!/usr/bin/env bash
# Tests the deployed stack against emulators on loopback. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

source test/aws/tools.sh
need trino trino-server trino-server=434

npm run --silent build
node node_modules/vitest/vitest.mjs run --config test/aws/vitest.config.ts "$@"
