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

# append_blocks TREE PAGE SKIPPED: appends each code block to the file that the text before it names
# last, unless that file is SKIPPED. A file counts if it is in crates, migrations or services.
append_blocks() {
  awk -F '`' -v tree="$1" -v skipped="$3" '
    /^```/ {
      is_inside = !is_inside
      if (is_inside && file != "") system("mkdir -p \"$(dirname \"" tree "/" file "\")\"")
      if (!is_inside) file = ""
      next
    }
    is_inside {
      if (file != "" && file != skipped) print >>(tree "/" file)
      next
    }
    {
      for (i = 2; i <= NF; i += 2)
        if ($i ~ /^(crates|migrations|services)\/.*\.(rs|sql)$/) file = $i
    }
  ' "$2"
}

# add_badge_service TREE PAGE MANIFEST: MANIFEST is the asset service's, as it was when the page was written.
add_badge_service() {
  local page=$2 events=crates/contracts/src/employee.rs
  replace_line "$1/crates/contracts/src/lib.rs" 'asset::catalog()' 's/asset::catalog()/&, badge::catalog()/'
  replace_line "$1/$events" '^ *EmployeeCreated =>' "c $(rust_block "$page" 3)"
  append_blocks "$1" "$page" "$events"
  sed 's/asset-service/badge-service/' "$3" >"$1/services/badge-service/Cargo.toml"
}

# upgrade_badge_service TREE: the changelog's upgrade step, for the service of the released page. It
# replaces the `Service { … }` literal by the builder, and changes nothing else.
upgrade_badge_service() {
  local file=$1/services/badge-service/src/lib.rs
  replace_line "$file" '^    Service {$' ',/^    }$/ c\
    let access = Access { writer: "front-desk", readers: &["viewer"] };\
    Service::builder(contracts::BADGE.service, 8084, access, contracts::catalog())\
        .about("Door badges")\
        .topic(contracts::BADGE.topic)\
        .tenants(TenantPolicy::Required)\
        .migrations(migrations::BADGE)\
        .routes(|| Routes::new().routes(routes!(list)).routes(routes!(revoke)))\
        .handlers(|handlers| handlers.on(issue))\
        .build()'
}
