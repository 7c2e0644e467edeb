#!/usr/bin/env bash
# Installs the peers and the manuals, then compares. Needs Debian and micromamba. Arguments go to peers/run.mjs.
set -euo pipefail
cd "$(dirname "$0")/.."
export DRAGLINE_TOOLS="${DRAGLINE_TOOLS:-$HOME/.cache/dragline-tools}"

packages=(nginx-light time iproute2 openssl xz-utils chromium postgresql-doc-15 python3.11-doc apache2-doc)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update
  $sudo apt-get install -y --no-install-recommends "${packages[@]}"
fi
[ -x "$DRAGLINE_TOOLS/scrapy/bin/scrapy" ] || micromamba create -y -q -p "$DRAGLINE_TOOLS/scrapy" -c conda-forge scrapy=2.14
[ -d "$DRAGLINE_TOOLS/crawlee/node_modules/turndown" ] || npm install --silent --prefix "$DRAGLINE_TOOLS/crawlee" \
  @crawlee/cheerio@3.18 @crawlee/playwright@3.18 playwright@1 @mozilla/readability@0.6 linkedom@0.18 turndown@7

npm run --silent build
# The manuals link to other hosts and a browser calls home, so there is no network but loopback.
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec node bench/peers/run.mjs "$@"' - "$@"
