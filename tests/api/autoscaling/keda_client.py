"""Calls an external scaler as KEDA does, with Google's gRPC client, and prints what each call gave.

Arguments: the address, and a JSON list of triggers' metadata. Messages are built here from KEDA's field
numbers, so that a slip in the service's .proto file cannot be repeated on this side.
"""

import json
import sys

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

FIELD = descriptor_pb2.FieldDescriptorProto
MESSAGES = {
    "Entry": ["string key", "string value"],
    "Ref": ["string name", "string namespace", "Entry* metadata"],
    "Ask": ["Ref ref", "string name"],
    "Amount": ["string name", "int64 whole", "double exact"],
    "Amounts": ["Amount* amounts"],
    "Active": ["bool active"],
}

file = descriptor_pb2.FileDescriptorProto(name="keda.proto", syntax="proto3")
for message, fields in MESSAGES.items():
    described = file.message_type.add(name=message)
    for number, (kind, name) in enumerate(map(str.split, fields), 1):
        label = FIELD.LABEL_REPEATED if "*" in kind else FIELD.LABEL_OPTIONAL
        field = described.field.add(name=name, number=number, label=label)
        if kind[0].isupper():
            field.type, field.type_name = FIELD.TYPE_MESSAGE, kind.strip("*")
        else:
            field.type = FIELD.Type.Value(f"TYPE_{kind.upper()}")
pool = descriptor_pool.DescriptorPool()
pool.Add(file)
types = {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in MESSAGES}
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])


def call(method, request, reply):
    is_stream = method.startswith("Stream")
    kind = channel.unary_stream if is_stream else channel.unary_unary
    stub = kind(
        f"/externalscaler.ExternalScaler/{method}", type(request).SerializeToString, types[reply].FromString
    )
    try:
        answer = stub(request, timeout=30)
        answer = next(answer) if is_stream else answer
        return json_format.MessageToDict(answer, always_print_fields_with_no_presence=True)
    except grpc.RpcError as error:
        return error.code().name


def ask(metadata):
    entries = [{"key": key, "value": value} for key, value in metadata.items()]
    ref = types["Ref"](name="web", namespace="default", metadata=entries)
    return {
        "spec": call("GetMetricSpec", ref, "Amounts"),
        "metrics": call("GetMetrics", types["Ask"](ref=ref, name="tracecast-web"), "Amounts"),
        "active": call("IsActive", ref, "Active"),
        "stream": call("StreamIsActive", ref, "Active") if "stream" in metadata else None,
    }


print(json.dumps([ask(metadata) for metadata in json.loads(sys.argv[2])]))
