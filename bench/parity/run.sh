#!/usr/bin/env bash
# Compares selectors and link extraction with parsel and Scrapy on Debian's manuals. Needs Debian and micromamba.
# Arguments go to compare.mjs.
set -euo pipefail
cd "$(dirname "$0")/../.."
export DRAGLINE_TOOLS="${DRAGLINE_TOOLS:-$HOME/.cache/dragline-tools}"

packages=(postgresql-doc-15 python3.11-doc apache2-doc)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update
  $sudo apt-get install -y --no-install-recommends "${packages[@]}"
fi
[ -x "$DRAGLINE_TOOLS/scrapy/bin/scrapy" ] || micromamba create -y -q -p "$DRAGLINE_TOOLS/scrapy" -c conda-forge scrapy=2.14

npm run --silent build
node bench/parity/compare.mjs "$@"
