# shellcheck shell=bash disable=SC2016
# The mutants of the diagnostics, the client and staffctl.

mutant false-green apps/staffctl/src/commands/status.rs \
  'report.exit.max(Exit::Attention)' \
  'report.exit.max(Exit::Success)' \
  chaos held-lock 'status:'

mutant hidden-disagreement apps/staffctl/src/commands/status.rs \
  'backlog.disagreements' \
  0 \
  system what_the_present_state_cannot_mend

mutant lost-flag apps/staffctl/src/commands/status.rs \
  'long, default_value = "1m"' \
  'long = "age", default_value = "1m"' \
  upgrade stored 'max-age is gone'

mutant proxied-token crates/client/src/service.rs \
  'builder.no_proxy()' \
  builder \
  system calls_to_the_services_pass_by

mutant markup crates/platform/operations/src/console/dom.js \
  '  return node;' \
  '  if (!node.children.length) node.innerHTML = node.textContent; return node;' \
  system an_operator_follows
