use serde_json::{Value, json};

use crate::server::Server;

#[test]
fn committed_spec_is_the_served_one_and_every_reference_resolves() {
    let server = Server::start();
    let committed = &std::fs::read_to_string("openapi/openapi.json").unwrap();
    let served = server.get("/openapi.json").expect(200);
    assert!(
        served == serde_json::from_str::<Value>(committed).unwrap(),
        "the spec has changed: run `make openapi`"
    );
    for reference in committed.split("\"$ref\": \"#").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(served.pointer(reference).is_some(), "{reference}");
    }
    assert!(server.get("/docs").expect(200).as_str().unwrap().contains("swagger-ui"));
}

#[test]
fn malformed_requests_get_problems_that_name_the_field() {
    let server = Server::start();
    server.get("/nowhere").refused(404, "not_found", "/docs");
    server.delete("/predict").refused(405, "method_not_allowed", "DELETE");
    server.send("/predict", "[]").refused(400, "malformed_request", "list");
    server.send("/predict", "{model").refused(400, "malformed_request", "not JSON");
    server.post("/predict", json!({})).refused(422, "invalid_field", "model");
    server.post("/predict", json!({"model": "m", "horizn": 1})).refused(422, "invalid_field", "horizn");
    server.post("/predict", json!({"model": "m", "at": "noon"})).refused(422, "invalid_field", "`at`");
    server.post("/predict", json!({"model": "m"})).refused(404, "not_found", "POST /models");
    server.get("/predict?model=m&colour=red").refused(422, "invalid_field", "colour");
    server.post("/models", json!({"name": "m"})).refused(422, "invalid_field", "`trace` is required");
    server.get("/jobs/first").refused(404, "not_found", "first");
    server.get("/traces/a%00b").refused(404, "not_found", "no trace");
    server.send("/traces?name=%3Cscript%3E", "timestamp,value\n1,1").refused(422, "invalid_field", "letters");
}

#[test]
fn every_operation_has_a_description_and_examples() {
    let spec = json!(tracecast::http::openapi());
    let values = |object: &Value| {
        object.as_object().into_iter().flatten().map(|(_, value)| value.clone()).collect::<Vec<_>>()
    };
    let has_example = |content: &Value| {
        let schema = content["schema"]["$ref"].as_str().and_then(|name| spec.pointer(&name[1..]));
        [Some(content), schema].into_iter().flatten().any(|part| !part["example"].is_null())
    };
    let mut lacks = Vec::new();
    for operation in values(&spec["paths"]).iter().flat_map(values) {
        let id = &operation["operationId"];
        lacks.extend(operation["description"].is_null().then(|| format!("{id}: a description")));
        for body in values(&operation["responses"]).iter().chain([&operation["requestBody"]]) {
            // Remote write's body is compressed protobuf, which cannot be shown.
            let is_binary = body["content"].get("application/x-protobuf").is_some();
            if !body["content"].is_null() && !is_binary && !values(&body["content"]).iter().any(has_example) {
                lacks.push(format!("{id}: an example of {}", body["content"]));
            }
        }
    }
    assert!(
        lacks.is_empty(),
        "add these to the handler, or to src/http/spec.rs and examples.json: {lacks:#?}"
    );
}
