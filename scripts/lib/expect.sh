# shellcheck shell=bash

# expect PATTERN COMMAND...: repeats the command until it succeeds and prints a match. After two
# minutes it fails, and shows the command's last output.
expect() {
  local pattern=$1
  shift
  local deadline=$((SECONDS + 120))
  local output

  until output=$("$@" 2>&1 </dev/null) && grep -q -- "$pattern" <<<"$output"; do
    if [ $SECONDS -gt $deadline ]; then
      printf 'error: "%s" never printed %s. Its last output:\n%s\n' "$*" "$pattern" "$output" >&2
      return 1
    fi
    sleep 0.5
  done
}
