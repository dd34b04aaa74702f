"""Runs schemathesis against a service with a trace, a model and a scaler in it."""

import subprocess
import sys
from pathlib import Path

from service import generate, serve

# A request that fits the schema can still be wrong for the data, so a 422 is no departure.
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

with serve() as service:
    service.call("/traces?name=cluster", generate("jobs", 10, 10))
    service.work("/models", {"name": "cluster", "trace": "cluster", "method": "ar"})
    service.call("/scalers/cluster", {"model": "cluster", "on_stale": 1}, "PUT")
    program = Path(sys.executable).with_name("schemathesis")
    options = ["--checks", CHECKS, "--seed", "0", "--generation-database", "none", *sys.argv[1:]]
    sys.exit(subprocess.run([str(program), "run", f"{service.url}/openapi.json", *options]).returncode)
