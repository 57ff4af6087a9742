# shellcheck shell=bash
# Builds the released commit, and other scratch trees, beside the checkout's own build.
#
# There is one scratch tree at a time, in `tree`. A caller empties it, fills it with sources, and
# builds it with `in_tree`. The results go to `$scratch/target`.

release=7140e80d57e7481fda1bc52e39b985163669dc67

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "error: this checkout lacks the released commit $release;" \
    "in a shallow clone, run: git fetch --unshallow" >&2
  exit 1
fi

mkdir -p "${CARGO_TARGET_DIR:-target}"
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
scratch=$target/upgrade
tree=$scratch/tree

empty_tree() {
  rm -rf "$tree"
  mkdir -p "$tree"
}

# in_tree debug|release CARGO_ARGUMENT...: runs cargo on the scratch tree.
in_tree() {
  local folder=$1
  local profile=${1/debug/dev}
  shift

  # Starting from the checkout's compiled dependencies saves minutes.
  if [ ! -d "$scratch/target/$folder" ] && [ -d "$target/$folder/deps" ]; then
    mkdir -p "$scratch/target/$folder"
    cp -a "$target/$folder"/{deps,build,.fingerprint} "$scratch/target/$folder"
  fi

  local cargo=(env --chdir="$tree" CARGO_TARGET_DIR="$scratch/target" CARGO_INCREMENTAL=0 cargo)
  # Cargo goes by file times, and would take another tree's crates for this one's.
  "${cargo[@]}" clean --quiet --workspace --profile "$profile"

  # Warnings are of no use here, so the output is shown only after a failure.
  local output
  if ! output=$("${cargo[@]}" "$@" --quiet --profile "$profile" 2>&1); then
    echo "$output" >&2
    return 1
  fi
}

# need_release debug|release: builds the released programs once, and names their folder in
# STAFFRELAY_RELEASED_BIN.
need_release() {
  local folder=$1
  export STAFFRELAY_RELEASED_BIN=$scratch/${release:0:7}-$folder
  if [ -d "$STAFFRELAY_RELEASED_BIN" ]; then
    return 0
  fi

  echo "Building the released commit ${release:0:7}." >&2
  empty_tree
  git archive "$release" | tar -x -C "$tree"
  local paths=("$tree"/services/* desk staffctl)
  local programs=("${paths[@]##*/}")
  in_tree "$folder" build --workspace --locked "${programs[@]/#/--bin=}"

  # The folder gets its name last, so that an interrupted run leaves no incomplete one.
  local program
  mkdir "$tree/programs"
  for program in "${programs[@]}"; do
    cp "$scratch/target/$folder/$program" "$tree/programs"
  done
  mv "$tree/programs" "$STAFFRELAY_RELEASED_BIN"
}
