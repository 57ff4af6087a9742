# shellcheck shell=bash

# expect PATTERN COMMAND...: waits until the command prints a match, and fails with its last output if it never does.
expect() {
  local pattern=$1 deadline=$((SECONDS + 120)) output
  shift
  until output=$("$@" 2>&1 </dev/null) && grep -q -- "$pattern" <<<"$output"; do
    if [ $SECONDS -gt $deadline ]; then
      printf 'error: "%s" never printed %s. Its last output:\n%s\n' "$*" "$pattern" "$output" >&2
      return 1
    fi
    sleep 0.5
  done
}
