# shellcheck shell=bash
# What some tests drive besides the servers: a browser, promtool, faketime, nginx, an identity provider, and Python for
# Schemathesis and the example subscriber.

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

need_apt() {
  command -v apt-get >/dev/null || { echo "error: the tests need $*" >&2 && return 1; }
  echo "Installing $* with apt."
  as_root apt-get update -qq
}

with_apt() { need_apt "$@" && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy "$@" >/dev/null; }

# The package is only unpacked, because installing it would start a Prometheus server.
need_promtool() {
  local folder=.dev/prometheus package=prometheus
  [ ! -x $folder/usr/bin/promtool ] || return 0
  mkdir -p $folder/usr/bin
  if command -v promtool >/dev/null; then ln -sf "$(command -v promtool)" $folder/usr/bin && return; fi
  need_apt promtool
  ! apt-cache show promtool 2>/dev/null | grep -q '^Package' || package=promtool
  (cd $folder && apt-get download -qq $package && dpkg-deb --extract ./*.deb . && rm ./*.deb)
}

# unpack PACKAGE [CHOICE...]: puts a package, with the dependencies that this machine lacks, into .dev/PACKAGE.
# Installing it would start a server. Each CHOICE is a package that settles one of its alternative dependencies.
unpack() {
  local folder=.dev/$1 draft lacking archive
  [ ! -d "$folder" ] || return 0
  need_apt "$1"
  lacking=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }')
  mkdir -p .dev
  draft=$(mktemp -d "$folder.XXXXXX")
  chmod a+rx "$draft"
  printf '%s\n' "$1" "$lacking" | sort -u | (cd "$draft" && xargs apt-get download -qq)
  for archive in "$draft"/*.deb; do
    dpkg-deb --extract "$archive" "$draft"
    rm "$archive"
  done
  # The folder appears whole or not at all. Of two runs at once, the later one gives up its copy.
  mv -T "$draft" "$folder" 2>/dev/null || rm -r "$draft"
}

need_nginx() { command -v nginx >/dev/null || unpack nginx; }

need_glewlwyd() {
  command -v openssl >/dev/null || with_apt openssl
  unpack glewlwyd dbconfig-no-thanks
}

need_browser() { command -v chromedriver >/dev/null || with_apt chromium chromium-driver; }

need_faketime() { command -v faketime >/dev/null || with_apt faketime; }

need_python() {
  local requirements=tests/system/requirements.txt python=.dev/python
  cmp -s $requirements $python/installed && return
  python3 -c 'import ensurepip' 2>/dev/null || with_apt python3-venv
  echo "Installing the tests' Python packages into $python."
  python3 -m venv --clear $python
  $python/bin/pip install --quiet --disable-pip-version-check --requirement $requirements
  cp $requirements $python/installed
}
