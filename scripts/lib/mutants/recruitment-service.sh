# shellcheck shell=bash disable=SC2016
# The mutants of the recruitment service.

mutant held-seat services/recruitment-service/src/hiring/rules/employment.rs \
  '|own| own.never_started' \
  '|own| own.version < 0' \
  system random_lifecycles a_seat_is_held

mutant unannounced-erasure services/recruitment-service/src/recovery/handlers.rs \
  'application.erased && !application.has_outcome()' \
  'false' \
  system a_restore_from_before_what_producers
