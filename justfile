# Each recipe only calls a script, so nothing needs `just`.
set positional-arguments

# List the recipes
default:
    @just --list

# Run everything in Docker
up:
    docker compose up --build --wait

# Stop it, and keep its data
down:
    docker compose down

# Run everything without Docker
dev:
    scripts/dev

# Run the tests on throwaway servers
test *arguments:
    scripts/test "$@"

# Check formatting, lints and types
lint:
    scripts/lint

# Measure the services beside their baselines
bench *arguments:
    scripts/bench "$@"

# Run the services under faults, and check the outcome
chaos *arguments:
    scripts/chaos "$@"

# Check this checkout against the released commit
check-upgrade *arguments:
    scripts/check-upgrade "$@"

# Do what CI does
ci:
    .ci/run
