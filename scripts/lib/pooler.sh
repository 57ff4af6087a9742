# shellcheck shell=bash
# The part of scripts/servers that puts PgBouncer, in transaction mode, before PostgreSQL.
# It uses the variables and functions of scripts/servers.
# shellcheck disable=SC2154

# Sets `pgbouncer` to the program. Prepared statements need version 1.21 or later, which Debian 12
# lacks.
find_pgbouncer() {
  local bin minor
  bin=$(first_folder_with pgbouncer "$tools-pgbouncer/bin" /usr/sbin) || return 1
  pgbouncer=$bin/pgbouncer
  minor=$("$pgbouncer" --version | sed -n 's/^PgBouncer 1\.\([0-9]*\).*/\1/p')
  [ "${minor:-0}" -ge 21 ]
}

# Builds PgBouncer from source. Apt gets lists of its own for the download, so that the machine's
# sources stay as they are.
install_pgbouncer() {
  local prefix=$tools-pgbouncer
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(SITE)' 'Label: Debian' 2>/dev/null | sed -n 1p) || true
  if [ -z "$mirror" ]; then
    fail "install PgBouncer 1.21 or later"
  fi

  echo "Building PgBouncer into $prefix from Debian 13's source package."
  install_with_apt gcc make pkg-config libevent-dev libssl-dev
  rm -rf "$prefix"
  mkdir -p "$prefix"/{bin,build/lists/partial}
  (
    cd "$prefix/build" || exit
    echo "deb-src $mirror trixie main" >sources.list
    apt=(
      apt-get -qq
      -o Dir::Etc::SourceList="$PWD/sources.list"
      -o Dir::Etc::SourceParts=-
      -o Dir::State::Lists="$PWD/lists"
      -o Dir::Cache="$PWD"
    )
    "${apt[@]}" update
    "${apt[@]}" source --download-only pgbouncer
    tar --extract --strip-components=1 --file pgbouncer_*.orig.tar.*z

    if ! { ./configure --without-cares && make pgbouncer; } >log 2>&1; then
      fail "PgBouncer did not build" log
    fi
    mv pgbouncer "$prefix/bin"
  )
  rm -rf "$prefix/build"
}

# write_pooler_config PORT
write_pooler_config() {
  local port=$1

  # These are the limits that docs/deployment.md asks for behind a pooler.
  local limits="SET lock_timeout = 5000"
  limits+="; SET idle_in_transaction_session_timeout = 60000"
  limits+="; SET client_connection_check_interval = 1000"

  echo "\"staffrelay\" \"$password\"" >"$folder/pgbouncer.users"
  cat >"$folder/pgbouncer.ini" <<EOF
[databases]
* = host=127.0.0.1 port=$postgres_port connect_query='$limits'

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = plain
auth_file = $folder/pgbouncer.users
pidfile = $folder/pgbouncer.pid
logfile = $folder/pgbouncer.log
pool_mode = transaction
max_prepared_statements = 200
max_client_conn = 500
default_pool_size = 50
server_login_retry = 1
EOF
}

# Starts PgBouncer, and points TEST_DATABASE_URL at it. TEST_DIRECT_DATABASE_URL bypasses it.
start_pooler() {
  if [ -n "${SERVERS_TLS:-}" ]; then
    fail "SERVERS_POOLER cannot be combined with SERVERS_TLS"
  fi
  need pgbouncer

  local port
  port=$(free_ports "$postgres_port" | tr -d ' ')
  write_pooler_config "$port"
  as_server_user "$pgbouncer" --daemon --quiet "$folder/pgbouncer.ini" ||
    fail "PgBouncer did not start" "$folder/pgbouncer.log"

  cat >>"$folder/urls" <<EOF
export TEST_DIRECT_DATABASE_URL="\$TEST_DATABASE_URL"
export TEST_DATABASE_URL='postgres://staffrelay:$password@127.0.0.1:$port/postgres'
EOF
}

# On SIGTERM, PgBouncer would wait for its clients.
stop_pooler() {
  stop_process QUIT "$folder/pgbouncer.pid" "$folder/pgbouncer.ini"
}
