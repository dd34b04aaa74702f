"""Uploads public traces to a running service, and compares counts and values with pandas' reading.

Usage: traces.py URL DIR, where DIR has the folders named below. docs/formats.md lists their sources.
"""

import gzip
import io
import json
import sys
import tarfile
import urllib.error
import urllib.parse
import urllib.request
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

URL, DATA = sys.argv[1], Path(sys.argv[2])
XDMOD = (
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
).split(",")
UNITS = {"%": 1, "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def call(path, body=None, method=None, **query):
    request = urllib.request.Request(f"{URL}{path}?{urllib.parse.urlencode(query)}", body, method=method)
    try:
        return json.loads(urllib.request.urlopen(request).read() or "null")
    except urllib.error.HTTPError as error:
        return json.loads(error.read())


def upload(file, records, rejected=0, **options):
    body = file.read_bytes() if isinstance(file, Path) else file
    report = call("/traces", body, name=uuid.uuid4().hex, **options)
    assert (report.get("records"), report.get("rejected")) == (records, rejected), (file, records, report)
    print(f"{report['format']:18} {records:9,} rows  {file.name if isinstance(file, Path) else ''}")
    return f"/traces/{report['name']}"


def seconds(dates, **options):
    return (pd.to_datetime(dates, utc=True, **options) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta("1s")


def check_jobs(file, jobs, rejected=0, **options):
    """`jobs` has submit, start, end, and a column for each resource."""
    end = int(np.nanmax(jobs[["submit", "end"]])) + 2 * 86400
    trace = upload(file, len(jobs), rejected, as_of=end, **options)
    lengths = {"usage": jobs.end - jobs.start, "demand": jobs.end - jobs.submit, "arrivals": 3600}
    for resource in jobs.columns.drop(["submit", "start", "end"]):
        for target, length in lengths.items():
            if jobs[resource].notna().any() and (target == "arrivals" or jobs.end.notna().any()):
                reply = call(f"{trace}/series", target=target, resource=resource, to=end - end % 3600)
                expected = (jobs[resource].astype(float) * length).sum() / 3600
                assert np.isclose(sum(reply["values"]), expected, rtol=1e-9), (file, target, resource)
    call(trace, method="DELETE")


def check_metrics(file, table, step=600, **options):
    """`table` has time, perhaps series, and a column for each target."""
    keys = [key for key in ("series", "time") if key in table]
    table = table.groupby(keys, as_index=False).last()
    trace = upload(file, len(table), as_of=int(table.time.max()) + 2 * step, **options)
    for series, rows in table.groupby("series") if "series" in table else [(None, table)]:
        named = {} if series is None else {"series": series}
        for target, means in rows.drop(columns=keys).groupby(rows.time // step).mean().items():
            reply = call(f"{trace}/series", target=target, step=step, **named)
            first = int(seconds(reply["start"])) // step
            ours = np.array(reply["values"], dtype=float)
            assert first == means.index[0] and first + len(ours) > means.index[-1], (file, series, target)
            expected = means.reindex(range(first, first + len(ours))).astype(float)
            assert np.allclose(ours, expected, rtol=1e-9, equal_nan=True), (file, series, target)
    call(trace, method="DELETE")


def check_refusal(file, words):
    reply = call("/traces", file.read_bytes(), name="refused")
    assert reply.get("status") == 422 and words in reply["detail"], (file, reply)
    print(f"{'refused':34} {file.name}")


def swf():
    for file in sorted(DATA.glob("swf/*")):
        text = gzip.decompress(file.read_bytes()).decode("latin1")
        origin = int(text.split("UnixStartTime:")[1].split()[0]) if "UnixStartTime:" in text else 0
        log = pd.read_csv(io.StringIO(text), sep=r"\s+", comment=";", header=None, usecols=range(18))
        unknown, log = (log[1] < 0).sum(), log[log[1] >= 0].drop_duplicates([0, 1], keep="last")
        start = (origin + log[1] + log[2].clip(lower=0)).where(log[3] >= 0)
        size = log[7].where(log[7] > 0, log[4].where(log[4] > 0))
        memory = log[9].where(log[9] >= 0) * (1 if "wagap" in file.name else 1024 * size)
        jobs = {"submit": origin + log[1], "start": start, "end": start + log[3], "processors": size}
        check_jobs(file, pd.DataFrame(jobs | {"requested_memory": memory}), unknown)


def sacct():
    check_refusal(DATA / "sacct/tdhock_pending_running.psv", "sacct -")
    for file in sorted(set(DATA.glob("sacct/*")) - set(DATA.glob("sacct/tdhock*"))):
        log = pd.read_csv(file, sep="|", dtype=str, quoting=3, names=XDMOD if "xdmod" in file.name else None)
        log = log[~log.JobID.str.contains(".", regex=False)]
        submit, start, end = (seconds(log[name], errors="coerce") for name in ("Submit", "Start", "End"))
        end = end.fillna(start + pd.to_timedelta(log.Elapsed.where(end.isna())).dt.total_seconds())
        cpus, nodes, memory = log.ReqCPUS.astype(int), log.NNodes.astype(int), log.ReqMem.str
        unit = memory[-2].map({"K": 2**10, "M": 2**20, "G": 2**30})
        jobs = pd.DataFrame({"submit": submit, "start": start, "end": end, "processors": cpus})
        jobs["requested_memory"] = memory[:-2].astype(float) * unit * cpus.where(memory[-1] == "c", nodes)
        if "ReqGRES" in log:
            jobs["gpus"] = log.ReqGRES.fillna("gpu:0").str[4:].astype(int) * nodes
        check_jobs(file, jobs)


def other_jobs():
    file = DATA / "alibaba2017/batch_task.csv.gz"
    log = pd.read_csv(file, header=0, names="submit end job task instances state cpus memory".split())
    over = log.state.isin(["Terminated", "Failed"])
    trace = upload(file, len(log), as_of=100 * 3600)
    held = log.instances * log.cpus / 100 * (log.end.where(over, 100 * 3600) - log.submit).clip(lower=0)
    assert np.isclose(sum(call(f"{trace}/series")["values"]), held.sum() / 3600, rtol=1e-9)

    file = next(DATA.glob("failures/*"))
    log = pd.read_csv(file)
    jobs = {"submit": log.creation_time, "start": log.scheduled_time, "end": log.deletion_time}
    sizes = {"processors": log.cpu_milli / 1000, "gpus": log.num_gpu, "memory_mib": log.memory_mib}
    check_jobs(file, pd.DataFrame(jobs | sizes))

    file = next(DATA.glob("swim/*"))
    log = pd.read_csv(file, sep="\t", header=None)
    jobs = {"submit": log[1], "start": np.nan, "end": np.nan, "jobs": 1}
    check_jobs(file, pd.DataFrame(jobs | {"input_bytes": log[3], "output_bytes": log[5]}))


def timed(table, column, **options):
    return table.assign(time=seconds(table.pop(column), **options))


def fleets():
    files = sorted(DATA.glob("bitbrains/rnd/*/*"))
    tables = [pd.read_csv(f, sep=";").rename(columns=str.strip).assign(series=f.name[:-7]) for f in files]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        for file in files:
            tar.add(file, file.relative_to(DATA))
    check_metrics(archive.getvalue(), pd.concat(tables).rename(columns={"Timestamp [ms]": "time"}), 3600)

    archive, tables = io.BytesIO(), []
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for file in sorted(DATA.glob("materna/*/*")):
            zipped.write(file, file.relative_to(DATA))
            table = timed(pd.read_csv(file, sep=";", decimal=","), "Timestamp", dayfirst=True)
            check_metrics(file, table)
            tables.append(table.assign(series=file.stem))
    check_metrics(archive.getvalue(), pd.concat(tables))


def cloud():
    check_refusal(DATA / "alibaba2017/schema.csv", "columns=")
    file = DATA / "alibaba2017/server_event.csv"
    names = ["time", "series", "a", "b", "number of cpus", "normalized memory", "normalized disk space"]
    check_metrics(file, pd.read_csv(file, names=names).drop(columns=["a", "b"]), 3600)
    file = DATA / "alibaba2018/machine_usage_head.csv.gz"
    names = "series time cpu_util_percent mem_util_percent mem_gps mkpi net_in net_out disk_io_percent"
    table = pd.read_csv(file, names=names.split())
    check_metrics(file, table.assign(disk_io_percent=table.disk_io_percent.replace([-1, 101], np.nan)))
    file = next(DATA.glob("alibaba2018/*grouped*"))
    check_refusal(file, "interval=")
    check_metrics(file, pd.read_csv(file).assign(time=lambda table: table.index * 300), interval="5m")

    file = DATA / "azure/azure_aggregate_thangbk.csv"
    check_refusal(file, "columns=")
    check_metrics(file, pd.read_csv(file, names=["time", "cpu"]), columns="timestamp,cpu")
    file = next(DATA.glob("azure/vm_cpu*"))
    check_metrics(file, pd.read_csv(file).rename(columns={"timestamp": "time"}))
    file = next(DATA.glob("azure/AzureLLM*"))
    times = seconds(pd.read_csv(file).TIMESTAMP)
    counts = call(upload(file, len(times), as_of=int(times.max()) + 60) + "/series", target="requests")
    assert counts["values"] == np.bincount((times // 60 - times.min() // 60).astype(int)).tolist()
    for file in sorted(DATA.glob("web/**/*.csv*")):
        table = pd.read_csv(file)
        check_metrics(file, timed(table, table.columns[0]))


def dashboards():
    def with_unit(cell):
        unit = cell.lstrip("0123456789. ")
        return float(cell.removesuffix(unit)) * UNITS[unit]

    for file in sorted(DATA.glob("grafana/*")):
        if "legacy" in file.name:
            table = pd.read_csv(file, sep=";").rename(columns={"Series": "series", "Value": "value"})
            table = timed(table, "Time")
        elif "tab" in file.name:
            table = timed(pd.read_csv(file, sep="\t"), "Time", dayfirst=True)
        elif "raw" in file.name:
            table = timed(
                pd.read_csv(file, na_values="undefined").rename(columns=str.strip), "Time", unit="ms"
            )
        else:
            table = timed(pd.read_csv(file, index_col="Time").map(with_unit).reset_index(), "Time")
        check_metrics(file, table, 60)

    for file in sorted(DATA.glob("prometheus/*")):
        if "error" in file.name or "histogram" in file.name:
            check_refusal(file, "error" if "error" in file.name else "histogram_count")
            continue
        reply = json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_text())
        tables = []
        for series in reply if isinstance(reply, list) else reply["data"]["result"]:
            name, labels = series["metric"].pop("__name__", ""), sorted(series["metric"].items())
            table = pd.DataFrame(series["values"], columns=["time", "value"]).astype(float)
            if labels:
                table["series"] = name + "{" + ",".join(f'{key}="{value}"' for key, value in labels) + "}"
            tables.append(table.replace([np.inf, -np.inf], np.nan))
        check_metrics(file, pd.concat(tables), 60)


for check in (sacct, other_jobs, cloud, dashboards, fleets, swf):
    if check.__name__ in sys.argv[3:] or not sys.argv[3:]:
        check()
