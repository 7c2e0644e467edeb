#!/usr/bin/env bash
# Prints the folder of the release that wrote this format, after building it from the history if that is not done.
set -euo pipefail
cd "$(dirname "$0")/../.."

commits=([1]=00467af [2]=6348b32)
commit="${commits[$1]}"
folder="${DRAGLINE_TOOLS:-$HOME/.cache/dragline-tools}/release-$commit"

if [ ! -e "$folder/built" ]; then
  git cat-file -e "$commit" 2>/dev/null || git fetch --unshallow >&2
  rm -rf "$folder"
  mkdir -p "$folder"
  git archive "$commit" | tar -x -C "$folder"
  (cd "$folder" && npm ci --silent --prefer-offline >&2 && touch built)
fi
echo "$folder"
