"""The job log that the benchmarks use, and how a pandas user reads it."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from service import generate

SWF_FIELDS = (
    "job_id submit wait_time run_time allocated cpu_time used_memory processors requested_time "
    "requested_memory status user group executable queue partition preceding think_time"
).split()


@dataclass
class Log:
    gzipped: bytes
    is_swf: bool

    @staticmethod
    def choose(data: Path | None) -> "Log":
        if data:
            return Log((data / "swf/RICC-2010-2.swf.gz").read_bytes(), True)
        return Log(gzip.compress(generate("jobs", 365, 120)), False)

    def read(self) -> pd.DataFrame:
        swf = {"sep": r"\s+", "comment": ";", "names": SWF_FIELDS, "usecols": range(18), "encoding": "latin1"}
        return pd.read_csv(io.BytesIO(self.gzipped), compression="gzip", **(swf if self.is_swf else {}))

    def attributes(self) -> pd.DataFrame:
        table = self.read()
        if not self.is_swf:
            table = table.assign(wait_time=table.start - table.submit, run_time=table.end - table.start)
        return table
