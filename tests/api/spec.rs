use serde_json::{Value, json};

use crate::server::Server;

#[test]
fn committed_spec_is_the_served_one_and_every_reference_resolves() {
    let server = Server::start();
    let committed = include_str!("../../openapi/openapi.json");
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
