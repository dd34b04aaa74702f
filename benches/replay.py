"""Replays predictive against reactive scaling on real traces, with a 10-minute start-up, and prints a table.

Each figure is the unserved load over that of reactive scaling at equal replica-hours, so under 1 is a win.
"""

import argparse
import csv
import gzip
from datetime import datetime
from pathlib import Path
from typing import Any

from service import Service, heading, serve

ALIBABA = "alibaba2018/machine_usage_days_1_to_8_grouped_300_seconds.csv"
# The file, its time column if it has one, and its value column.
SERVICES: dict[str, tuple[str, str | None, str]] = {
    "worldcup98": ("web/worldcup98_per_minute.csv.gz", "period", "count"),
    "worldcup98-5m": ("web/worldcup98_per_minute.csv.gz", "period", "count"),
    "worldcup98-means": ("web/worldcup98_per_minute.csv.gz", "period", "count"),
    "azure-cpu": ("azure/vm_cpu_readings_month_aggregated_cpu_mem.csv", "timestamp", "cpu_usage"),
    "alibaba-cpu": (ALIBABA, None, "cpu_util_percent"),
    "alibaba-memory": (ALIBABA, None, "mem_util_percent"),
    "nab-asg": ("web/nab/cpu_utilization_asg_misconfiguration.csv", "timestamp", "value"),
    "nab-ec2-53ea38": ("web/nab/ec2_cpu_utilization_53ea38.csv", "timestamp", "value"),
    "nab-ec2-77c1ca": ("web/nab/ec2_cpu_utilization_77c1ca.csv", "timestamp", "value"),
    "nab-elb": ("web/nab/elb_request_count_8c0756.csv", "timestamp", "value"),
    "nab-rds": ("web/nab/rds_cpu_utilization_cc0c53.csv", "timestamp", "value"),
}
# The World Cup alone has samples under five minutes apart. All of its rows replay its last week.
BY_MINUTE, AVERAGED, WEEK = "worldcup98", "worldcup98-means", 7 * 86400
LOGS = [
    "KTH-SP2-1996-2.1-cln",
    "SDSC-SP2-1998-4.2-cln",
    "CTC-SP2-1996-3.1-cln",
    "HPC2N-2002-2.1-cln",
    "METACENTRUM-2009-2",
    "RICC-2010-2",
    "CEA-Curie-2011-2.1-cln",
    "LLNL-Thunder-2007-1.1-cln",
]


def upload(data: Path, name: str) -> bytes:
    if name in LOGS:
        return (data / f"swf/{name}.swf.gz").read_bytes()
    path, time, value = SERVICES[name]
    text = (data / path).read_bytes()
    rows = csv.DictReader((gzip.decompress(text) if path.endswith(".gz") else text).decode().splitlines())
    lines = (f"{row[time] if time else 300 * index},{row[value]}\n" for index, row in enumerate(rows))
    return ("timestamp,value\n" + "".join(lines)).encode()


def average(service: Service, name: str) -> None:
    """Replaces a trace with its five-minute means."""
    series = service.call(f"/traces/{name}/series?step=5m")
    start = int(datetime.fromisoformat(series["start"]).timestamp())
    steps = enumerate(series["values"])
    rows = "".join(f"{start + 300 * index},{value}\n" for index, value in steps if value is not None)
    service.call(f"/traces/{name}", method="DELETE")
    service.call(f"/traces?name={name}", f"timestamp,value\n{rows}".encode())


def cells(replay: dict[str, Any]) -> list[str]:
    def figure(ratio: float | None) -> str:
        return "-" if ratio is None else f"{ratio:.2f}"

    policy, rounded = replay["policy"], replay["rounded"] or {}
    return [
        f"{policy['unserved']:.2%}",
        f"{policy['reactive_unserved']:.2%}",
        figure(policy["ratio"]),
        figure(rounded.get("ratio")),
        figure(rounded.get("ratio_if_both")),
        *(figure(standing["ratio"]) for standing in replay["quantiles"]),
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with the files that this script names")
parser.add_argument("only", nargs="*", help=f"some of: {', '.join([*SERVICES, *LOGS])}")
parser.add_argument("--method", default="auto")
parser.add_argument("--tolerance", type=float, default=0.1)
arguments = parser.parse_args()

heading(
    "The default policy, then each quantile over all headroom settings",
    ["unserved", "reactive", "ratio", "rounded", "both rounded", "0.5", "0.7", "0.8", "0.9", "0.95", "0.99"],
)
with serve() as service:
    for name in arguments.only or [*SERVICES, *LOGS]:
        trace = service.call(f"/traces?name={name}", upload(arguments.data, name))
        if name == AVERAGED:
            average(service, name)
        training = {"method": arguments.method, "step": "1h" if name in LOGS else "5m"}
        request = {"training": training, "startup": "10m", "tolerance": arguments.tolerance}
        if name == BY_MINUTE:
            training["step"] = "1m"
            request["from"] = int(datetime.fromisoformat(trace["as_of"]).timestamp()) - WEEK
        print(
            f"| {name} | {' | '.join(cells(service.work(f'/traces/{name}/replays', request)))} |", flush=True
        )
        service.call(f"/traces/{name}", method="DELETE")
