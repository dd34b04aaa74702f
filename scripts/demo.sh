#!/usr/bin/env bash
# Starts the service, uploads a generated job log, trains a model, prints a forecast, and keeps serving.
set -euo pipefail
cd "$(dirname "$0")/.."

tracecast=target/release/tracecast
listen=${TRACECAST_LISTEN:-127.0.0.1:8080}

# The demo has a database of its own, so it can never touch real data.
exec 3< <(exec env -u DATABASE_URL -u TRACECAST_DATABASE_URL TRACECAST_LOG=warn \
  $tracecast serve --listen "$listen" --data-dir target/demo)
server=$!
trap 'kill $server 2> /dev/null; wait $server' EXIT
trap 'exit 0' INT TERM
if ! read -r -u 3 _ _ _ _ url; then
  echo "The service did not start. To try another port: TRACECAST_LISTEN=127.0.0.1:8081 make demo" >&2
  exit 1
fi
export TRACECAST_URL=$url

call() {
  curl --silent --show-error --noproxy '*' --output /dev/null ${TRACECAST_TOKEN:+--oauth2-bearer "$TRACECAST_TOKEN"} \
    --request "$1" "$url$2" "${@:3}"
}

for old in scalers models traces; do call DELETE /$old/demo; done
$tracecast generate jobs | $tracecast upload - --name demo
printf '\nTraining a network for each usage pattern...\n\n'
$tracecast train demo
echo
$tracecast predict demo

# So that the dashboard has more to show.
call PUT /scalers/demo --data '{"model": "demo", "lead": "1h", "per_replica": 32}'
call POST /traces/demo/analyses --data '{"method": "segmentation"}'

echo
echo "The dashboard is at $url/ until you press Ctrl-C. Or try:"
echo "  curl '$url/predict?model=demo'"
wait $server
