#!/usr/bin/env bash
# Installs PostgreSQL with pgvector, which Debian 12 lacks, for the tests of delivery. It needs micromamba.
set -euo pipefail
folder="${DRAGLINE_TOOLS:-$HOME/.cache/dragline-tools}/postgres"
[ -x "$folder/bin/postgres" ] || micromamba create -y -q -p "$folder" --override-channels -c conda-forge postgresql pgvector
