#!/usr/bin/env bash
# Kills the API, a worker and PostgreSQL at random, and then fills a volume of 128 MiB.
set -euo pipefail
cd "$(dirname "$0")/.."

DRILL_KILLS="${KILLS:-100}" DRILL_SEED="${SEED:-0}" cargo test --release --locked --test api random_kills -- --nocapture

# The volume is memory, in a mount namespace of its own, so no real disk is filled and nothing stays mounted.
DRILL_VOLUME=$(mktemp -d)
export DRILL_VOLUME
trap 'rmdir "$DRILL_VOLUME"' EXIT
as_self=()
[ "$(id -u)" = 0 ] || as_self=(--map-current-user --keep-caps)
# shellcheck disable=SC2016
unshare --mount "${as_self[@]}" sh -c 'mount -t tmpfs -o size=128m drill "$DRILL_VOLUME" &&
  cargo test --release --locked --test api full_volume -- --ignored --nocapture'
