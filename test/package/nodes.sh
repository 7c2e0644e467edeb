#!/usr/bin/env bash
# Runs the tests of HTTP and of the code cache, and the package's tests on the oldest Node that is supported, on Lambda's and on the newest.
set -euo pipefail
cd "$(dirname "$0")/../.."

source test/support/need.sh
need node20 node nodejs=20.19
need node node nodejs=24
need node26 node nodejs=26

for name in node20 node node26; do
  (
    PATH="$DRAGLINE_TOOLS/$name/bin:$PATH"
    node --version
    node node_modules/vitest/vitest.mjs run test/download/http/ test/download/transport/ test/project/packed.test.ts
    npm run test:package
  )
done
