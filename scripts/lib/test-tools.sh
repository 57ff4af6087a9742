# shellcheck shell=bash
# Installs what some tests drive besides the servers: a browser, promtool, faketime, nginx, an
# identity provider, and Python for Schemathesis and the example subscriber. Each `need_TOOL`
# function does nothing if its tool is there already.

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  else
    sudo "$@"
  fi
}

# prepare_apt PACKAGE...: updates apt's lists. Without apt it fails, and names the packages.
prepare_apt() {
  if ! command -v apt-get >/dev/null; then
    echo "error: the tests need $*" >&2
    return 1
  fi
  echo "Installing $* with apt."
  as_root apt-get update -qq
}

# apt_install PACKAGE...
apt_install() {
  prepare_apt "$@" || return
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy "$@" >/dev/null
}

# apt_unpack PACKAGE [CHOICE...]: puts a package, with the dependencies that this machine lacks,
# into .dev/PACKAGE. Installing it would start a server. Each CHOICE is a package that settles one
# of its alternative dependencies.
apt_unpack() {
  local package=$1
  local folder=.dev/$package
  if [ -d "$folder" ]; then
    return 0
  fi

  local missing
  prepare_apt "$package"
  missing=$(apt-get install --simulate --no-install-recommends "$@" |
    awk '$1 == "Inst" { print $2 }')

  local staging archive
  mkdir -p .dev
  staging=$(mktemp -d "$folder.XXXXXX")
  chmod a+rx "$staging"
  printf '%s\n' "$package" "$missing" | sort -u | (cd "$staging" && xargs apt-get download -qq)
  for archive in "$staging"/*.deb; do
    dpkg-deb --extract "$archive" "$staging"
    rm "$archive"
  done

  # The folder appears whole or not at all. Of two runs at once, the later one gives up its copy.
  mv -T "$staging" "$folder" 2>/dev/null || rm -r "$staging"
}

# Provides .dev/prometheus/usr/bin/promtool. The package is only unpacked, because installing it
# would start a Prometheus server.
need_promtool() {
  local folder=.dev/prometheus
  if [ -x $folder/usr/bin/promtool ]; then
    return 0
  fi

  mkdir -p $folder/usr/bin
  if command -v promtool >/dev/null && ln -sf "$(command -v promtool)" $folder/usr/bin; then
    return 0
  fi

  # Some distributions give promtool a package of its own.
  local package=prometheus
  prepare_apt promtool
  if apt-cache show promtool 2>/dev/null | grep -q '^Package'; then
    package=promtool
  fi
  (
    cd $folder &&
      apt-get download -qq $package &&
      dpkg-deb --extract ./*.deb . &&
      rm ./*.deb
  )
}

need_nginx() {
  command -v nginx >/dev/null || apt_unpack nginx
}

# Glewlwyd is the identity provider.
need_glewlwyd() {
  command -v openssl >/dev/null || apt_install openssl
  apt_unpack glewlwyd dbconfig-no-thanks
}

need_browser() {
  command -v chromedriver >/dev/null || apt_install chromium chromium-driver
}

need_faketime() {
  command -v faketime >/dev/null || apt_install faketime
}

# Provides a virtual environment in .dev/python. It keeps a copy of the requirements that it has,
# and is made anew when they change.
need_python() {
  local requirements=tests/system/requirements.txt
  local venv=.dev/python
  if cmp -s $requirements $venv/installed; then
    return 0
  fi

  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  echo "Installing the tests' Python packages into $venv."
  python3 -m venv --clear $venv
  $venv/bin/pip install --quiet --disable-pip-version-check --requirement $requirements
  cp $requirements $venv/installed
}
