# shellcheck shell=bash
# The part of scripts/servers that adds a streaming standby, and a RabbitMQ cluster of three nodes.
# It uses the variables and functions of scripts/servers.
# shellcheck disable=SC2154,SC2034

# is_standby NAME: whether the PostgreSQL with its data in that folder is the standby at present.
is_standby() {
  [ -f "$folder/$1/standby.signal" ]
}

# connection_string PORT
connection_string() {
  echo "host=127.0.0.1 port=$1 user=staffrelay password=$password dbname=postgres"
}

# has_streaming_standby PORT
has_streaming_standby() {
  local sql="SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'"
  local count

  count=$(as_server_user "$postgres_bin/psql" --no-align --tuples-only \
    --dbname="$(connection_string "$1")" --command="$sql")
  [ "$count" = 1 ]
}

create_standby() {
  free_ports "$postgres_port" | tr -d ' ' >"$folder/standby.port"
  as_server_user "$postgres_bin/pg_basebackup" --dbname="$(connection_string "$postgres_port")" \
    --pgdata="$folder/standby" --write-recovery-conf --checkpoint=fast --no-sync
}

# Promotes the standby, brings the old primary back on its own port as the new standby, and prints
# the new primary's port. The first call creates the standby. The data folders keep their names,
# `postgres` and `standby`, while each call swaps their roles.
switch_over() {
  if [ ! -d "$folder/standby" ]; then
    create_standby
  fi

  local standby_port old_primary old_port new_primary new_port
  standby_port=$(cat "$folder/standby.port")
  if is_standby postgres; then
    old_primary=standby
    old_port=$standby_port
    new_primary=postgres
    new_port=$postgres_port
  else
    old_primary=postgres
    old_port=$postgres_port
    new_primary=standby
    new_port=$standby_port
  fi

  if ! is_running "$folder/$new_primary/postmaster.pid" "$folder"; then
    start_postgres "$new_primary" "$new_port"
  fi

  # A primary that stops cleanly sends all that it has, but only to a standby that is streaming.
  until has_streaming_standby "$old_port"; do
    if [ $SECONDS -ge 120 ]; then
      fail "the standby does not stream" "$folder/$new_primary.log"
    fi
    sleep 0.1
  done
  stop_postgres fast "$old_primary"
  as_server_user "$postgres_bin/pg_ctl" promote --wait --silent --pgdata="$folder/$new_primary"

  as_server_user touch "$folder/$old_primary/standby.signal"
  cat >"$folder/$old_primary/postgresql.auto.conf" <<EOF
primary_conninfo = '$(connection_string "$new_port")'
wal_keep_size = 1GB
EOF
  start_postgres "$old_primary" "$old_port"

  echo "$new_port"
}

# on_node N COMMAND...: runs a command with that node's folder, name and ports in place of the
# single broker's. The command sees the locals below, which hide the shared variables.
on_node() {
  local node=$1
  shift

  # The file has the AMQP ports of the three nodes, and then their Erlang ports.
  local ports
  read -ra ports <"$folder/node.ports"
  local amqp_port=${ports[node - 1]}
  local erlang_port=${ports[node + 2]}

  local epmd_folder=$folder
  local folder=$epmd_folder/node$node
  local rabbitmq_env
  set_rabbitmq_env "node$node"

  "$@"
}

join_first_node() {
  run_rabbitmqctl stop_app
  run_rabbitmqctl join_cluster node1@localhost
  run_rabbitmqctl start_app
}

# Starts a new cluster beside the single broker, and prints its nodes' URLs.
start_nodes() {
  local base ports node
  stop_nodes

  base=$(random_port)
  free_ports "$base" "$base" "$base" "$base" "$base" "$base" >"$folder/node.ports"
  read -ra ports <"$folder/node.ports"

  for node in 1 2 3; do
    mkdir -p "$folder/node$node/conf.d"
    # Nodes accept each other only if they have the same cookie.
    install -m 400 "$folder/.erlang.cookie" "$folder/node$node"
    chown_to_server_user "$folder/node$node"

    on_node $node start_rabbitmq
    if [ $node != 1 ]; then
      on_node $node join_first_node >&2
    fi
    echo "amqp://staffrelay:$password@127.0.0.1:${ports[node - 1]}/%2f"
  done
}

# Kills the cluster, if there is one, and deletes its data.
stop_nodes() {
  [ -f "$folder/node.ports" ] || return 0

  local node
  for node in 1 2 3; do
    on_node $node stop_rabbitmq KILL
  done
  rm -rf "$folder"/node{1,2,3} "$folder/node.ports"
}
