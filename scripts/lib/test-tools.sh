# shellcheck shell=bash
# What some tests drive besides the servers: a browser, and Python for Schemathesis and the example subscriber.

with_apt() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  command -v apt-get >/dev/null || { echo "error: the tests need $*" >&2 && return 1; }
  echo "Installing $* with apt."
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qqy "$@" >/dev/null
}

need_browser() { command -v chromedriver >/dev/null || with_apt chromium chromium-driver; }

need_python() {
  local requirements=crates/system-tests/requirements.txt python=.dev/python
  cmp -s $requirements $python/installed && return
  python3 -c 'import ensurepip' 2>/dev/null || with_apt python3-venv
  echo "Installing the tests' Python packages into $python."
  python3 -m venv --clear $python
  $python/bin/pip install --quiet --disable-pip-version-check --requirement $requirements
  cp $requirements $python/installed
}
