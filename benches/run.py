"""Measures Tracecast beside its peers, on the same cores in the same run, and prints a table."""

import argparse
from pathlib import Path

from growth import growth
from logs import Log
from pretrained import pretrained
from serving import predict
from training import training
from upload import upload

from extraction import efection, sequal
from service import WEIGHTS, serve
from sla import sla_grid

ALL = (upload, sequal, efection, training, predict, pretrained, sla_grid, growth)
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in ALL}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, help="a folder with swf/RICC-2010-2.swf.gz; else a generated log")
parser.add_argument("only", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
arguments = parser.parse_args()

log = Log.choose(arguments.data)
with serve(WEIGHTS) as service:
    service.call("/traces?name=log", log.gzipped)
    print("| work | Tracecast | peer | ratio | target |\n|---|---|---|---|---|")
    for name in arguments.only or BENCHMARKS:
        BENCHMARKS[name](service, log)
