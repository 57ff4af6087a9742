# shellcheck shell=bash
# Finds PostgreSQL's and RabbitMQ's programs, or installs them. POSTGRES_BIN and RABBITMQ_BIN name
# other folders to take them from.
#
# Whatever can be installed has a pair of functions, `find_NAME` and `install_NAME`, which
# `need NAME` calls. Private installations go into the folder `tools`, or beside it.

if [ "$(id -u)" = 0 ]; then
  # PostgreSQL will not run as root, and no other user can enter root's home.
  tools=/opt/staffrelay-servers
else
  tools=${XDG_CACHE_HOME:-$HOME/.cache}/staffrelay/servers
fi

# first_folder_with PROGRAM FOLDER...: prints the first of the folders, or else of PATH, that has
# the program.
first_folder_with() {
  local program=$1
  shift

  local folder
  for folder in "$@"; do
    if [ -x "$folder/$program" ]; then
      echo "$folder"
      return
    fi
  done

  local path
  path=$(command -v "$program") || return
  dirname "$path"
}

# Sets `postgres_bin` and `rabbitmq_bin`, and puts RabbitMQ's Erlang on PATH.
find_programs() {
  local brew=/nonexistent
  if command -v brew >/dev/null; then
    brew=$(brew --prefix)
  fi

  local postgres_dirs=(
    "$tools/bin"
    /usr/lib/postgresql/{18,17,16,15,14}/bin
    "$brew"/opt/postgresql@{18,17,16,15,14}/bin
  )
  # A distribution's own wrapper insists on its system user, so the scripts behind it come first.
  local rabbitmq_dirs=(
    "$tools/lib/rabbitmq/sbin"
    /usr/lib/rabbitmq/bin
    "$brew/opt/rabbitmq/sbin"
  )
  postgres_bin=${POSTGRES_BIN:-$(first_folder_with initdb "${postgres_dirs[@]}" || true)}
  rabbitmq_bin=${RABBITMQ_BIN:-$(first_folder_with rabbitmq-server "${rabbitmq_dirs[@]}" || true)}
  if [ -z "$postgres_bin" ] || [ -z "$rabbitmq_bin" ]; then
    return 1
  fi

  PATH=$rabbitmq_bin:$rabbitmq_bin/../../../bin:$brew/opt/erlang/bin:$PATH
}

# install_with_apt PACKAGE...
install_with_apt() {
  local sudo=
  if [ "$(id -u)" != 0 ]; then
    sudo=sudo
  fi

  # A server that a package starts must not inherit the lock on file descriptor 9.
  {
    $sudo env DEBIAN_FRONTEND=noninteractive dpkg --configure --pending
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-upgrade "$@"
  } 9>&-
}

# install_with_micromamba FOLDER PACKAGE...
install_with_micromamba() {
  local prefix=$1
  shift

  echo "Installing $* into $prefix with micromamba."
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
}

install_programs() {
  if command -v micromamba >/dev/null; then
    install_with_micromamba "$tools" postgresql=18 rabbitmq-server=4.2
  elif command -v apt-get >/dev/null; then
    echo "Installing the packages postgresql and rabbitmq-server with apt."
    install_with_apt postgresql rabbitmq-server
  elif command -v brew >/dev/null; then
    echo "Installing postgresql@18 and rabbitmq with Homebrew."
    brew install postgresql@18 rabbitmq
  else
    local advice="install PostgreSQL 14 or later and RabbitMQ 3.10 or later"
    fail "$advice; micromamba, apt and Homebrew are all missing"
  fi
}

# Sets `postgres_bin` to the version that SERVERS_POSTGRES names.
find_chosen_postgres() {
  postgres_bin=$tools-postgresql-$SERVERS_POSTGRES/bin
  [ -x "$postgres_bin/initdb" ]
}

install_chosen_postgres() {
  if ! command -v micromamba >/dev/null; then
    fail "SERVERS_POSTGRES needs micromamba; without it, set POSTGRES_BIN"
  fi
  install_with_micromamba "$tools-postgresql-$SERVERS_POSTGRES" "postgresql=$SERVERS_POSTGRES"
}

# Waits for the lock on file descriptor 9. The system frees it however its holder ends.
take_lock() {
  if command -v flock >/dev/null; then
    flock 9
  else
    # macOS has no flock.
    perl -e 'open LOCK, ">&=9" and flock LOCK, 2 or die $!'
  fi
}

# need NAME [VERSION]: runs find_NAME, and install_NAME first if that fails.
#
# A marker file exists from before an installation until it is complete, so no run uses one that is
# under way or was interrupted. Installing elsewhere and renaming the folder would not work, since
# the programs hold their own paths.
need() {
  local name=$1
  local unfinished=$tools.unfinished-$name${2:+-$2}
  if "find_$name" && [ ! -e "$unfinished" ]; then
    return 0
  fi

  mkdir -p "$(dirname "$tools")"
  {
    take_lock
    # Another run may have finished the installation while this one waited for the lock.
    if [ -e "$unfinished" ] || ! "find_$name"; then
      touch "$unfinished"
      "install_$name" >&2
      rm "$unfinished"
    fi
  } 9>"$tools.lock"

  "find_$name" || fail "the installation into $tools or beside it lacks its programs"
}

need_programs() {
  if [ -n "${POSTGRES_BIN:-}" ] && [ -n "${RABBITMQ_BIN:-}" ]; then
    # With both folders given, even an unfinished installation does not matter.
    find_programs
  else
    need programs
  fi

  if [ -n "${SERVERS_POSTGRES:-}" ]; then
    if [[ ! $SERVERS_POSTGRES =~ ^[0-9]+$ ]]; then
      fail "SERVERS_POSTGRES must be a major version, such as 14"
    fi
    need chosen_postgres "$SERVERS_POSTGRES"
  fi
}
