# Sourced from the repository's root. Builds each release from the history, if that is not done, in a folder of
# DRAGLINE_RELEASES that is named for its format.

export DRAGLINE_RELEASES="${DRAGLINE_RELEASES:-$HOME/.cache/dragline-tools/releases}"

# release FORMAT COMMIT
release() {
  local folder="$DRAGLINE_RELEASES/$1"
  [ -e "$folder/built" ] && return
  git cat-file -e "$2" 2>/dev/null || git fetch --unshallow
  rm -rf "$folder"
  mkdir -p "$folder"
  git archive "$2" | tar -x -C "$folder"
  (cd "$folder" && npm ci --silent --prefer-offline && touch built)
}

release 1 00467af
release 2 6348b32
