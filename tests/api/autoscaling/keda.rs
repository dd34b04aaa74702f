use std::process::Command;

use serde_json::{Value, json};

use super::minutes;
use crate::server::{Server, eventually};

fn ask(server: &Server, triggers: Value) -> Value {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut client = Command::new(format!("{root}/target/python/bin/python"));
    client.arg(format!("{root}/tests/api/autoscaling/keda_client.py"));
    let output = client.args([server.url.trim_start_matches("http://"), &triggers.to_string()]).output();
    let output = output.expect("the gRPC client should be installed: `make test` does that");
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
fn grpc_client_gets_a_scaler_s_value_with_no_database() {
    let server = Server::with(&[("TRACECAST_TOKEN", "all")]);
    let read = server.token("keda", "predict");
    let call = |token: &str, method, path: &str, body: &str| {
        server.call(method, path, &[("authorization", &format!("Bearer {token}"))], body.as_bytes()).status
    };
    assert_eq!(call("all", "POST", "/traces?name=busy", &minutes(&["a"], 60, |_| 7.25)), 201);
    assert_eq!(call("all", "POST", "/traces?name=idle", &minutes(&["a"], 60, |_| 0.0)), 201);
    assert_eq!(call("all", "POST", "/traces?name=old", "timestamp,value\n1500000000,1\n1500000060,2\n"), 201);
    for (name, policy) in [
        ("web", json!({"trace": "busy"})),
        ("Idle_1", json!({"trace": "idle", "per_replica": 2})),
        ("old", json!({"trace": "old", "per_replica": 2})),
    ] {
        assert_eq!(call("all", "PUT", &format!("/scalers/{name}"), &policy.to_string()), 200);
    }
    let allowed =
        [("GET", "/scalers/web"), ("GET", "/metrics"), ("DELETE", "/scalers/web"), ("GET", "/traces")];
    assert_eq!(allowed.map(|(method, path)| call(&read, method, path, "")), [200, 200, 403, 403]);

    // A bad setting keeps the database from being restarted.
    let folder = server.data_dir().join("postgres");
    std::fs::write(folder.join("postgresql.auto.conf"), "no_such_setting = 1").unwrap();
    server.kill_postgres().unwrap();
    eventually("the database is down", || {
        (server.get("/health/ready").body["database"] == false).then_some(())
    });
    let answers = ask(
        &server,
        json!([
            {"tokenFromEnv": read, "targetValue": "2.5", "stream": ""},
            {"token": "all", "scaler": "Idle_1", "stream": ""},
            {"token": read, "scaler": "old"},
            {"token": read, "scaler": "none"},
            {"token": read},
            {"token": "wrong", "targetValue": "1"},
        ]),
    );
    let amount = |name: &str, whole: &str, exact: f64| json!({"amounts": [{"name": name, "whole": whole, "exact": exact}]});
    let served = |name, target: (&str, f64), value: (&str, f64)| {
        let active = json!({"active": value.1 > 0.0});
        json!({"spec": amount(name, target.0, target.1), "metrics": amount(name, value.0, value.1), "active": active, "stream": active})
    };
    let failed =
        |name, code| json!({"spec": amount(name, "1", 1.0), "metrics": code, "active": code, "stream": null});
    let denied = "UNAUTHENTICATED";
    let expected = json!([
        served("tracecast-web", ("3", 2.5), ("8", 7.25)),
        served("tracecast-idle-1", ("1", 1.0), ("0", 0.0)),
        failed("tracecast-old", "UNAVAILABLE"),
        failed("tracecast-none", "NOT_FOUND"),
        failed("tracecast-web", "INVALID_ARGUMENT"),
        {"spec": denied, "metrics": denied, "active": denied, "stream": null},
    ]);
    assert_eq!(answers, expected);
}
