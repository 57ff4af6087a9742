# shellcheck shell=bash
# Finds PostgreSQL's and RabbitMQ's programs, or installs them. POSTGRES_BIN and RABBITMQ_BIN name other folders.

if [ "$(id -u)" = 0 ]; then
  # PostgreSQL will not run as root, and no other user can enter root's home.
  tools=/opt/staffrelay-servers
else
  tools=${XDG_CACHE_HOME:-$HOME/.cache}/staffrelay/servers
fi

# first_with PROGRAM FOLDER...: the first of the folders, or else of PATH, that has the program.
first_with() {
  local program=$1 folder
  shift
  for folder in "$@"; do
    if [ -x "$folder/$program" ]; then
      echo "$folder"
      return
    fi
  done
  folder=$(command -v "$program") && dirname "$folder"
}

find_programs() {
  local brew=/nonexistent
  if command -v brew >/dev/null; then brew=$(brew --prefix); fi
  postgres_bin=${POSTGRES_BIN:-$(first_with initdb "$tools/bin" /usr/lib/postgresql/{18,17,16,15}/bin \
    "$brew"/opt/postgresql@{18,17,16,15}/bin || true)}
  # A distribution's own wrapper insists on its system user, so the scripts behind it come first.
  rabbitmq_bin=${RABBITMQ_BIN:-$(first_with rabbitmq-server "$tools/lib/rabbitmq/sbin" /usr/lib/rabbitmq/bin \
    "$brew/opt/rabbitmq/sbin" || true)}
  [ -n "$postgres_bin" ] && [ -n "$rabbitmq_bin" ] || return 1
  PATH=$rabbitmq_bin:$rabbitmq_bin/../../../bin:$brew/opt/erlang/bin:$PATH
}

install_programs() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  if command -v micromamba >/dev/null; then
    echo "Installing PostgreSQL 18 and RabbitMQ 4.2 into $tools with micromamba."
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge postgresql=18 rabbitmq-server=4.2
  elif command -v apt-get >/dev/null; then
    echo "Installing the packages postgresql and rabbitmq-server with apt."
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qqy postgresql rabbitmq-server
  elif command -v brew >/dev/null; then
    echo "Installing postgresql@18 and rabbitmq with Homebrew."
    brew install postgresql@18 rabbitmq
  else
    echo "error: install PostgreSQL 15 or later and RabbitMQ 3.10 or later; micromamba, apt and Homebrew are all missing"
    return 1
  fi
}

need_programs() {
  find_programs || { install_programs >&2 && find_programs; }
}
