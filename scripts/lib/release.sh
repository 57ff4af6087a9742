# shellcheck shell=bash
# Builds the released commit, and other scratch trees, beside the checkout's own build.

release=7140e80d57e7481fda1bc52e39b985163669dc67

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "error: this checkout lacks the released commit $release; in a shallow clone, run: git fetch --unshallow" >&2
  exit 1
fi

target=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
scratch=$target/upgrade
tree=$scratch/tree

empty_tree() { rm -rf "$tree" && mkdir -p "$tree"; }

# in_tree debug|release CARGO_ARGUMENT...: runs cargo on the scratch tree.
in_tree() {
  local folder=$1 profile=${1/debug/dev}
  shift
  # The checkout's compiled dependencies save minutes.
  if [ ! -d "$scratch/target/$folder" ] && [ -d "$target/$folder/deps" ]; then
    mkdir -p "$scratch/target/$folder"
    cp -a "$target/$folder"/{deps,build,.fingerprint} "$scratch/target/$folder"
  fi
  local cargo=(env --chdir="$tree" CARGO_TARGET_DIR="$scratch/target" CARGO_INCREMENTAL=0 cargo) said
  # Cargo goes by file times, and would take another tree's crates for this one's.
  "${cargo[@]}" clean --quiet --workspace --profile "$profile"
  # Its warnings are of no use here, so only a failure is shown.
  said=$("${cargo[@]}" "$@" --quiet --profile "$profile" 2>&1) || { echo "$said" >&2 && return 1; }
}

# need_release debug|release: builds the released programs once, and names their folder in STAFFRELAY_RELEASED_BIN.
need_release() {
  export STAFFRELAY_RELEASED_BIN=$scratch/${release:0:7}-$1
  [ ! -d "$STAFFRELAY_RELEASED_BIN" ] || return 0
  echo "Building the released commit ${release:0:7}." >&2
  empty_tree
  git archive "$release" | tar -x -C "$tree"
  local programs=("$tree"/services/* desk staffctl) program
  programs=("${programs[@]##*/}")
  in_tree "$1" build --workspace --locked "${programs[@]/#/--bin=}"
  mkdir "$tree/programs"
  for program in "${programs[@]}"; do cp "$scratch/target/$1/$program" "$tree/programs"; done
  mv "$tree/programs" "$STAFFRELAY_RELEASED_BIN"
}
