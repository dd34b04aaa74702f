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

call() { curl --silent --show-error ${TRACECAST_TOKEN:+--oauth2-bearer "$TRACECAST_TOKEN"} "$url$1" "${@:2}"; }
field() { python3 -c 'import json, sys; r = json.load(sys.stdin); print(r.get(sys.argv[1]) or sys.exit(r))' "$1"; }

call /models/demo --request DELETE > /dev/null
call /traces/demo --request DELETE > /dev/null
records=$($tracecast generate jobs | call '/traces?name=demo' --data-binary @- | field records)
echo "Uploaded $records generated jobs. Training a network for each usage pattern..."

job=$(call /models --data '{"name": "demo", "trace": "demo"}' | field id)
while state=$(call "/jobs/$job" | field state); [ "$state" = queued ] || [ "$state" = running ]; do sleep 0.5; done
[ "$state" = succeeded ] || { call "/jobs/$job" >&2; exit 1; }

python3 - "$(call '/predict?model=demo')" "$(call /models/demo)" << 'PYTHON'
import json, sys
forecast, model = map(json.loads, sys.argv[1:])
print(f"\nForecast of demand in processors, hour by hour from {forecast['start']}\n\n  hour     10%  median     90%")
for hour, row in enumerate(zip(*forecast["quantiles"].values()), 1):
    print(f"  {hour:+4}" + "".join(f"{value:8.0f}" for value in row), "#" * round(40 * row[1] / max(1, *forecast["point"])))
print("\nMean demand by segment")
for segment in forecast["segments"]:
    print(f"  {sum(segment['point']) / len(segment['point']):8.0f}  {segment['label']}")
print("\nQuantile loss in the backtest (lower is better)")
for entry in model["backtest"]["leaderboard"]:
    print(f"  {entry['loss']:8.3f}  {entry['method']}")
PYTHON

echo
echo "Still serving; Ctrl-C stops it. Open $url/ for the API's docs, or try:"
echo "  curl '$url/predict?model=demo'"
wait $server
