"""Keeps 1,000 live series and their scalers fresh at a one-minute step, and prints memory, delay and CPU.

Three weeks of history go in first, faster than they happened, so that retention and compaction are at work.
Then the trace follows a real Prometheus, in real time.
"""

import argparse
import json
import math
import os
import random
import socket
import tempfile
import threading
import time
import urllib.request
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from service import BINARY, Service, running

SERIES = [f'{{app="{index}"}}' for index in range(1000)]
HOUR, DAY = 3600, 86400


def load(second: float) -> float:
    return 100 + 50 * math.sin(second * math.tau / DAY)


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(
            "".join(f"load{name} {load(time.time()) + random.gauss()}\n" for name in SERIES).encode()
        )

    def log_message(self, *_: object) -> None:
        pass


def history(start: int, end: int) -> bytes:
    """The series share their values, which is much faster to write and no easier to store."""
    rows = "".join(f"{second},@,{load(second) + random.gauss():.4f}\n" for second in range(start, end, 60))
    quoted = ('"' + name.replace('"', '""') + '"' for name in SERIES)
    return ("timestamp,series,value\n" + "".join(rows.replace("@", name) for name in quoted)).encode()


def usage(service: Service) -> tuple[float, float]:
    """The resident MiB, and the CPU seconds so far."""
    fields = Path(f"/proc/{service.pid}/stat").read_text().split()
    resident = int(fields[23]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    return resident, (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def fill(service: Service) -> None:
    start = int(time.time()) // 60 * 60 - 21 * DAY
    service.call("/traces?name=fleet", history(start, start + HOUR))
    service.call("/traces/fleet/feed", {"retention": "14d"}, "PUT")
    print("| days of data | resident MiB |\n|---|---|")
    for hours in range(1, 21 * 24):
        service.call("/traces/fleet/records", history(start + hours * HOUR, start + (hours + 1) * HOUR))
        if hours % 24 == 23 and hours > 12 * 24:
            print(f"| {hours // 24 + 1} | {usage(service)[0]:.0f} |", flush=True)


def fresh_forecasts(service: Service, origin: int) -> int:
    lines = urllib.request.urlopen(f"{service.url}/metrics").read().decode().splitlines()
    starts = (float(line.split()[-1]) for line in lines if line.startswith("tracecast_forecast_start"))
    return sum(start >= origin for start in starts)


def follow(service: Service, minutes: int) -> None:
    print("\n| minute | seconds until all are forecast | slowest scaler, ms | CPU seconds | resident MiB |")
    print("|---|---|---|---|---|")
    for minute in range(1, minutes + 1):
        # The feed waits 15 seconds for Prometheus to have the minute's samples.
        time.sleep((15 - time.time()) % 60)
        due, before = time.time(), usage(service)[1]
        origin = round(due / 60) * 60 + 60
        while datetime.fromisoformat(service.call("/feeds")["feeds"][0]["as_of"]).timestamp() < origin:
            time.sleep(0.2)
        while fresh_forecasts(service, origin) < len(SERIES):
            time.sleep(0.5)
        delay, slowest = time.time() - due, 0.0
        for index in range(len(SERIES)):
            began = time.perf_counter()
            assert service.call(f"/scalers/app-{index}")["fallback"] is None
            slowest = max(slowest, time.perf_counter() - began)
        time.sleep(max(0, due + 58 - time.time()))
        resident, after = usage(service)
        print(
            f"| {minute} | {delay:.1f} | {1000 * slowest:.0f} | {after - before:.1f} | {resident:.0f} |",
            flush=True,
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=int, default=15)
parser.add_argument("--method", default="auto")
arguments = parser.parse_args()

exporter = HTTPServer(("127.0.0.1", 0), Exporter)
threading.Thread(target=exporter.serve_forever, daemon=True).start()
with socket.create_server(("127.0.0.1", 0)) as free:
    address = f"127.0.0.1:{free.getsockname()[1]}"
with tempfile.TemporaryDirectory() as folder:
    targets = [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]
    config = Path(folder, "config.yml")
    config.write_text(
        json.dumps(
            {"scrape_configs": [{"job_name": "fleet", "scrape_interval": "15s", "static_configs": targets}]}
        )
    )
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    command = [str(BINARY), "serve", "--listen", "127.0.0.1:0", "--data-dir", f"{folder}/tracecast"]
    settings = {
        "TRACECAST_SOURCES__PROD__URL": f"http://{address}",
        "TRACECAST_WEIGHTS_DIR": folder,
        "TRACECAST_LOG": "error",
    }
    with running(["prometheus", "--log.level=error", *flags], {}), running(command, settings) as process:
        assert process.stdout
        service = Service(process.stdout.readline().split()[-1], "", process.pid)
        fill(service)
        service.call("/traces/fleet/feed", {"source": "prod", "query": "sum by (app) (load)"}, "PUT")
        service.work("/models", {"name": "fleet", "trace": "fleet", "method": arguments.method})
        for index, name in enumerate(SERIES):
            service.call(f"/scalers/app-{index}", {"model": "fleet", "series": name}, "PUT")
        follow(service, arguments.minutes)
