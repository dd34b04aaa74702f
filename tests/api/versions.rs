use serde_json::{Value, json};

use crate::server::{Server, T0, generate};

#[test]
fn versions_are_listed_activated_rolled_back_and_pruned() {
    let server = Server::start();
    server.send("/traces?name=web", generate("metrics", 2, 1)).expect(201);
    let train = |method: &str| {
        server.work("/models", json!({"name": "m", "trace": "web", "target": "cpu", "method": method}))
    };
    let serving = || {
        let forecast = server.predict(json!({"model": "m"}));
        json!([forecast["version"], forecast["method"]])
    };
    for method in ["naive", "sma", "ar", "knn"] {
        train(method);
    }
    assert_eq!(serving(), json!([4, "knn"]));
    server.send("/models/m/rollback", "").expect(200);
    assert_eq!(serving(), json!([3, "ar"]));
    server.send("/models/m/versions/1/activate", "").expect(200);
    assert_eq!(serving(), json!([1, "naive"]));
    server.send("/models/m/rollback", "").refused(404, "not_found", "no earlier version");

    assert_eq!(server.delete("/models/m/versions?keep=1").expect(200), json!({"deleted": [2, 3]}));
    server.send("/models/m/versions/2/activate", "").refused(404, "not_found", "no version 2");
    assert_eq!(train("arima")["version"], 5);
    let versions = server.get("/models/m/versions").expect(200);
    let summary: Value =
        versions["versions"].as_array().unwrap().iter().map(|v| json!([v["version"], v["active"]])).collect();
    assert_eq!(summary, json!([[5, true], [4, false], [1, false]]));
}

#[test]
fn backtest_job_ranks_methods_step_by_step_and_keeps_no_model() {
    let server = Server::start();
    server.send("/traces?name=web", generate("metrics", 4, 1)).expect(201);
    let request = json!({"target": "memory", "inputs": ["cpu"], "method": "var", "compare": ["ar"], "backtest_from": T0 - 86400});
    let backtest = server.work("/traces/web/backtests", request);
    assert_eq!(
        (&backtest["from"], &backtest["to"]),
        (&json!("2023-12-31T00:00:00Z"), &json!("2024-01-01T00:00:00Z"))
    );
    let leaderboard = backtest["leaderboard"].as_array().unwrap();
    assert!(leaderboard.len() == 4 && leaderboard.is_sorted_by_key(|entry| entry["loss"].as_f64()));
    let best = &leaderboard[0];
    assert_eq!(
        (&best["method"], best["skill_by_step"].as_array().unwrap().len()),
        (&json!("var"), 12),
        "{best}"
    );
    assert!(best["beats_naive_until"].as_u64() > Some(0));
    assert_eq!(server.get("/models").expect(200), json!({"models": []}));
    let late = json!({"target": "cpu", "backtest_from": T0});
    server.post("/traces/web/backtests", late).refused(422, "invalid_field", "backtest_from");
}
