# shellcheck shell=bash
# Follows docs/new-service.md as a reader would.

# rust_block PAGE NUMBER: the page's Rust block with that number, from 1.
rust_block() {
  awk -v wanted="$2" '/^```/ { is_inside = $0 ~ /^```rust/ && ++seen == wanted; next } is_inside' "$1" | grep ''
}

# replace_line FILE PATTERN SED_COMMAND: fails if the line that the page speaks of is gone.
replace_line() {
  grep -q "$2" "$1" || { echo "error: $1 has no line with: $2" >&2 && return 1; }
  sed -i "/$2/ $3" "$1"
}

# add_badge_service TREE PAGE MANIFEST: MANIFEST is the asset service's, as it was when the page was written.
add_badge_service() {
  local page=$2 contracts=$1/crates/contracts/src service=$1/services/badge-service
  rust_block "$page" 1 >"$contracts/badge.rs"
  replace_line "$contracts/lib.rs" 'asset::catalog()' 's/asset::catalog()/&, badge::catalog()/'
  rust_block "$page" 2 >>"$contracts/lib.rs"
  replace_line "$contracts/employee.rs" '^ *EmployeeCreated =>' "c $(rust_block "$page" 3)"

  mkdir -p "$1/migrations/badge" "$service/src"
  # shellcheck disable=SC2016
  sed -n '/^```sql/,/^```$/{/^```/!p}' "$page" >"$1/migrations/badge/0001_badges.sql"
  rust_block "$page" 4 >>"$1/migrations/src/lib.rs"

  sed 's/asset-service/badge-service/' "$3" >"$service/Cargo.toml"
  rust_block "$page" 5 >"$service/src/lib.rs"
  rust_block "$page" 6 >"$service/src/main.rs"
}
