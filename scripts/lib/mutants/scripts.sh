# shellcheck shell=bash disable=SC2016
# The mutants of the scripts and the deployment files.

mutant crlf-scripts .gitattributes \
  ' eol=lf' \
  '' \
  system git_on_windows

mutant one-replica deploy/alerts.yml \
  'min by (service, instance) (database_up)' \
  'max by (service) (database_up)' \
  system each_metric_has_help

mutant half-installation scripts/lib/programs.sh \
  'touch "$unfinished"' \
  'touch "$unfinished.other"' \
  system an_installation_that_was_interrupted
