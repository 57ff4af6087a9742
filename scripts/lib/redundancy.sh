# shellcheck shell=bash
# The part of scripts/servers that adds a streaming standby, and a RabbitMQ cluster of three nodes.
# Its variables are those of scripts/servers.
# shellcheck disable=SC2154,SC2034

is_standby() { [ -f "$folder/$1/standby.signal" ]; }

address_of() { echo "host=127.0.0.1 port=$1 user=staffrelay password=$password dbname=postgres"; }

ask_postgres() { owner "$postgres_bin/psql" --no-align --tuples-only --dbname="$(address_of "$1")" --command="$2"; }

# Promotes the standby, brings the primary back as its standby on the same port, and prints the new primary's port.
# The first call makes the standby.
switch_over() {
  local old=postgres old_port=$postgres_port new=standby new_port
  if [ ! -d "$folder/standby" ]; then
    free_ports "$postgres_port" | tr -d ' ' >"$folder/standby.port"
    owner "$postgres_bin/pg_basebackup" --dbname="$(address_of "$old_port")" --pgdata="$folder/standby" \
      --write-recovery-conf --checkpoint=fast --no-sync
  fi
  new_port=$(cat "$folder/standby.port")
  if is_standby postgres; then old=standby old_port=$new_port new=postgres new_port=$postgres_port; fi
  is_running "$folder/$new/postmaster.pid" "$folder" || start_postgres $new "$new_port"
  # A primary that stops cleanly sends all that it has, but only to a standby that is streaming.
  until [ "$(ask_postgres "$old_port" "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")" = 1 ]; do
    [ $SECONDS -lt 120 ] || fail "the standby does not stream" "$folder/$new.log"
    sleep 0.1
  done
  stop_postgres fast $old
  owner "$postgres_bin/pg_ctl" promote --wait --silent --pgdata="$folder/$new"
  owner touch "$folder/$old/standby.signal"
  printf "primary_conninfo = '%s'\nwal_keep_size = 1GB\n" "$(address_of "$new_port")" >"$folder/$old/postgresql.auto.conf"
  start_postgres $old "$old_port"
  echo "$new_port"
}

# on_node N COMMAND...: runs a command with that node's folder, name and ports in place of the single broker's.
on_node() {
  local ports rabbitmq_env epmd_folder=$folder
  read -ra ports <"$folder/node.ports"
  local amqp_port=${ports[$1 - 1]} erlang_port=${ports[$1 + 2]} folder=$epmd_folder/node$1
  name_node "node$1"
  "${@:2}"
}

# Starts a new cluster beside the single broker, and prints its nodes' URLs.
start_nodes() {
  local node base=$((20000 + RANDOM % 10000)) ports
  stop_nodes
  free_ports $base $base $base $base $base $base >"$folder/node.ports"
  read -ra ports <"$folder/node.ports"
  for node in 1 2 3; do
    mkdir -p "$folder/node$node/conf.d"
    install -m 400 "$folder/.erlang.cookie" "$folder/node$node"
    hand_over "$folder/node$node"
    on_node $node start_rabbitmq
    [ $node = 1 ] || on_node $node join_first_node >&2
    echo "amqp://staffrelay:$password@127.0.0.1:${ports[node - 1]}/%2f"
  done
}

join_first_node() { control stop_app && control join_cluster node1@localhost && control start_app; }

stop_nodes() {
  local node
  [ -f "$folder/node.ports" ] || return 0
  for node in 1 2 3; do on_node $node stop_rabbitmq KILL; done
  rm -rf "$folder"/node{1,2,3} "$folder/node.ports"
}
