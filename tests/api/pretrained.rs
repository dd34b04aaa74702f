//! The pretrained method, with small random weights in place of the published ones.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use serde_json::json;
use tempfile::TempDir;
use tracecast::ml::network::chronos::FILES;

use crate::server::{Server, T0, generate};

#[test]
fn weights_are_found_when_they_arrive_and_missed_when_they_go() {
    let folder = TempDir::new().unwrap();
    let mut server = Server::with(&[("TRACECAST_WEIGHTS_DIR", folder.path().to_str().unwrap())]);
    server.send("/traces?name=web", generate("metrics", 1, 1)).expect(201);
    let spec = json!({"name": "web", "trace": "web", "target": "cpu", "method": "pretrained"});
    server.post("/models", spec.clone()).refused(422, "invalid_field", "tracecast weights");

    for file in FILES {
        fs::copy(Path::new("tests/reference/small-chronos").join(file), folder.path().join(file)).unwrap();
    }
    let mut with_input = spec;
    with_input["inputs"] = json!(["memory"]);
    assert_eq!(server.work("/models", with_input)["members"][0]["method"], "pretrained");
    let forecast = server.predict(json!({"model": "web"}));
    assert_eq!((&forecast["members"], &forecast["fallback"]), (&json!({"pretrained": 1.0}), &json!(null)));

    // Random weights add nothing, so they are tried and dropped.
    let auto = server.work(
        "/models",
        json!({"name": "auto", "trace": "web", "target": "cpu", "horizon": 2, "batches": 100}),
    );
    let has_it =
        |list: &serde_json::Value| list.as_array().unwrap().iter().any(|x| x["method"] == "pretrained");
    assert!(has_it(&auto["backtest"]["leaderboard"]) && !has_it(&auto["members"]), "{auto}");

    let rows: String = (0..400).map(|row| format!("{},{},{}\n", T0 + row / 2, row % 2, row % 7)).collect();
    server.send("/traces?name=fast", format!("timestamp,series,value\n{rows}")).expect(201);
    let fast = server.work("/models", json!({"name": "fast", "trace": "fast", "batches": 16}));
    assert!(!has_it(&fast["backtest"]["leaderboard"]), "two series a second are too many for it");

    fs::write(folder.path().join(FILES[1]), "cut off").unwrap();
    server.restart(Signal::SIGTERM);
    let forecast = server.predict(json!({"model": "web"}));
    assert!(forecast["method"] == "naive" && forecast["fallback"].as_str().unwrap().contains("weights"));
}
