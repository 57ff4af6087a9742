# shellcheck shell=bash
# Lists the services in `services`, so that no script has to name them. Each folder in services/ is
# one, and its program has the folder's name.

services=(services/*)
services=("${services[@]#services/}")

# default_port PROGRAM: prints the port that the program's help gives as its default.
default_port() {
  "$1" --help | sed -n 's/.*\[default: 127\.0\.0\.1:\([0-9]*\)\].*/\1/p'
}

# url_setting SERVICE: prints the variable that tells clients where it is, such as ASSET_URL.
url_setting() {
  echo "${1%-service}_URL" | tr '[:lower:]-' '[:upper:]_'
}
