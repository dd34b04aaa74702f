use serde_json::json;

use crate::server::{Client, Server, T0, eventually, generate};

#[test]
fn appends_versions_and_deletions_reach_every_replica() {
    let first = Server::start();
    let (_process, second) = first.join("serve", &[]);
    let sees = |what, replica: &Client, field: &str, value| {
        eventually(what, || (replica.get("/predict?model=web").body[field] == value).then_some(()));
    };
    let spec = json!({"name": "web", "trace": "web", "method": "naive", "horizon": 1});
    first.learn("web", &format!("timestamp,value\n{T0},1\n{},1\n", T0 + 60), spec.clone());
    sees("the model arrives", &second, "version", json!(1));
    second.send("/traces/web/records", format!("timestamp,value\n{},7\n", T0 + 120)).expect(200);
    sees("the append arrives", &first, "point", json!([7.0]));
    second.work("/models", spec);
    sees("the version arrives", &first, "version", json!(2));
    first.send("/models/web/rollback", "").expect(200);
    sees("the rollback arrives", &second, "version", json!(1));
    first.delete("/models/web").expect(204);
    sees("the deletion arrives", &second, "code", json!("not_found"));
}

#[test]
fn idle_models_make_way_and_come_back_but_a_scaler_s_stays() {
    let server = Server::with(&[("TRACECAST_MAX_IDLE_MODELS", "1")]);
    let in_memory = || {
        let metrics = server.get("/metrics").body.to_string();
        ["a", "b", "c"].map(|name| metrics.contains(&format!(r#"model_version{{model=\"{name}\"}}"#)))
    };
    let learn =
        |name| server.learn(name, &generate("metrics", 1, 1), json!({"target": "cpu", "method": "naive"}));
    learn("a");
    server.put("/scalers/a", json!({"model": "a"})).expect(200);
    learn("b");
    let before = server.predict(json!({"model": "b"}));
    learn("c");
    assert_eq!(in_memory(), [true, false, true]);
    assert_eq!(server.predict(json!({"model": "b"})), before);
    assert_eq!(in_memory(), [true, true, false]);
}

#[test]
fn schedule_fires_once_among_replicas() {
    let first = Server::with(&[("TRACECAST_WORKERS", "0")]);
    let ((_a, second), (_b, third)) = (first.join("serve", &[]), first.join("serve", &[]));
    let minutes = |range: std::ops::Range<i64>| {
        let rows: String = range.map(|minute| format!("{},{}\n", T0 + 60 * minute, minute % 7)).collect();
        format!("timestamp,value\n{rows}")
    };
    first.learn("web", &minutes(0..600), json!({"method": "naive"}));
    first.put("/models/web/upkeep", json!({"enabled": true, "every": "2h"})).expect(200);
    first.send("/traces/web/records", minutes(600..780)).expect(200);
    let retrainings = || first.get("/jobs?kind=retraining").expect(200)["jobs"].as_array().unwrap().clone();
    first.job_in(&eventually("it fires", || retrainings().pop()), &["succeeded"]);
    // Each replica looks once a second.
    std::thread::sleep(std::time::Duration::from_secs(2));
    for replica in [&*first, &second, &third] {
        assert_eq!(replica.get("/models/web/upkeep").expect(200)["tried_until"], "2024-01-01T13:00:00Z");
    }
    assert_eq!(retrainings().len(), 1);
}
