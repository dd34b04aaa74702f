"""Runs schemathesis against a service with a trace, a model and a scaler in it."""

import subprocess
import sys
from pathlib import Path

from service import BINARY, generate, serve

OPTIONS = [
    # A request that fits the schema can still be wrong for the data, so refusing it is no departure.
    *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
    # It cannot write protocol buffers. A real Prometheus tests that route.
    *("--exclude-path", "/traces/{name}/write"),
    *("--seed", "0", "--generation-database", "none"),
]

with serve() as service:
    service.call("/traces?name=cluster", generate("jobs", 10, 10))
    service.work("/models", {"name": "cluster", "trace": "cluster", "method": "ar"})
    service.call("/scalers/cluster", {"model": "cluster", "on_stale": 1}, "PUT")
    program = Path(sys.executable).with_name("schemathesis")
    command = [str(program), "run", f"{service.url}/openapi.json", *OPTIONS, *sys.argv[1:]]
    sys.exit(subprocess.run(command, cwd=BINARY.parent).returncode)
