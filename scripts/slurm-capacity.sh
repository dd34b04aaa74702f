#!/usr/bin/env bash
# Keeps as many of a partition's nodes powered as a scaler asks for. It powers none down: Slurm does that as usual.
# Usage: slurm-capacity.sh PARTITION SCALER_URL [CURL_OPTION...]
set -euo pipefail
partition=$1 url=$2

# With no answer nothing is held, which leaves Slurm to start nodes as jobs need them.
wanted=$(curl --fail --silent --show-error --max-time 10 "${@:3}" "$url" | jq '.value | ceil') || wanted=0

nodes=$(sinfo --noheader --Node --partition "$partition" --format '%N %T')
in_state() { sed -En "s/ ($1)\$//p" <<< "$nodes"; }
list() { paste -sd,; }
# Those that are busy come first, then those that are up or starting, and last those that are off.
held=$({ in_state '(allocated|mixed|completing)[#+-]?'; in_state '(idle|planned)[#-]?'; in_state 'idle~'; } | awk "NR <= $wanted")
spare=$(in_state '.*' | grep -vxFf <(echo "$held") | list) || true
off=$(in_state 'idle~' | grep -xFf <(echo "$held") | list) || true

[ -z "$held" ] || scontrol update "SuspendExcNodes+=$(list <<< "$held")"
[ -z "$spare" ] || scontrol update "SuspendExcNodes-=$spare"
[ -z "$off" ] || scontrol update "NodeName=$off" State=POWER_UP
