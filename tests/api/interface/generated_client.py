"""Generates a client from the spec that a server gives, and uses it. Usage: generated_client.py URL"""

import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import jsonschema

URL = sys.argv[1]


def check_examples(spec: dict) -> None:
    for path, item in spec["paths"].items():
        for operation in item.values():
            for body in [operation.get("requestBody", {}), *operation["responses"].values()]:
                for content in body.get("content", {}).values():
                    if "example" in content:
                        schema = content["schema"] | {"components": spec["components"]}
                        for error in jsonschema.Draft202012Validator(schema).iter_errors(content["example"]):
                            sys.exit(f"an example of {path} does not fit its schema: {error.message}")


def generate(spec: dict, folder: Path) -> None:
    (folder / "spec.json").write_text(json.dumps(spec))
    (folder / "config.json").write_text('{"post_hooks": []}')
    flags = "--path spec.json --config config.json --meta none --output-path client"
    command = [sys.executable, "-m", "openapi_python_client", "generate", *flags.split()]
    subprocess.run(command, cwd=folder, check=True)
    sys.path.insert(0, str(folder))


def use() -> None:
    from client import Client
    from client.api.forecasts import predict
    from client.api.jobs import show_job
    from client.api.models import show_model, train_model
    from client.api.traces import create_trace
    from client.models import Method, ModelRequest, PredictRequest
    from client.types import File

    client = Client(URL, httpx_args={"trust_env": False})
    rows = "".join(f"{1704067200 + 3600 * hour},{hour % 24}\n" for hour in range(240))
    file = File(io.BytesIO(f"timestamp,load\n{rows}".encode()))
    assert create_trace.sync(client=client, name="web", body=file).records == 240

    request = ModelRequest(name="web", trace="web", method=Method.SEASONAL_NAIVE)
    job = train_model.sync(client=client, body=request)
    while job.state in ("queued", "running"):
        time.sleep(0.05)
        job = show_job.sync(job.id, client=client)
    assert job.state == "succeeded", job
    assert show_model.sync("web", client=client).version == 1

    assert predict.sync(client=client, body=PredictRequest(model="web")).point == list(range(12))
    assert predict.sync(client=client, body=PredictRequest(model="none")).code == "not_found"


spec = httpx.get(f"{URL}/openapi.json", trust_env=False).json()
check_examples(spec)
with tempfile.TemporaryDirectory() as folder:
    generate(spec, Path(folder))
    use()
