use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::server::{JOB_HEADER, Server, T0};

/// A job a minute, from four users in turn, over by the next. Each fails in spells of ten jobs.
fn log(minutes: std::ops::Range<i64>, fails: impl Fn(i64) -> bool) -> String {
    let row = |minute: i64| {
        let (submit, state) = (T0 + 60 * minute, if fails(minute) { "FAILED" } else { "COMPLETED" });
        format!("{minute},{submit},{submit},{},4,600,u{},batch,{state}\n", submit + 30, minute % 4)
    };
    format!("{JOB_HEADER},state\n{}", minutes.map(row).collect::<String>())
}

fn spells(minute: i64) -> bool {
    (minute / 40 + minute % 4) % 5 == 0
}

#[test]
fn sla_model_is_trained_served_versioned_and_deleted() {
    let mut server = Server::start();
    server.send("/traces?name=log", log(0..800, spells)).expect(201);
    let train = |classifier: &str| {
        let spec =
            json!({"name": "risk", "trace": "log", "classifiers": [classifier], "resamplers": ["none"]});
        server.work("/sla/models", spec)
    };
    let job = |user: &str| json!({"submit": T0 + 60 * 825, "processors": 4, "requested_time": 600, "user": user, "queue": "batch"});
    let request = json!({"model": "risk", "jobs": [job("u2"), job("u3")]});
    let ask = |server: &Server| server.post("/sla/predict", request.clone()).expect(200);
    let decisions =
        |reply: Value| json!([reply["predictions"][0]["decision"], reply["predictions"][1]["decision"]]);
    server.post("/sla/predict", request.clone()).refused(404, "not_found", "POST /sla/models");

    let trained = train("gradient-boosting");
    let shown = server.get("/sla/models/risk").expect(200);
    assert_eq!((&shown["name"], &shown["holdout"]), (&json!("risk"), &trained["holdout"]));
    assert_eq!(shown["holdout"]["profit"].as_array().unwrap().len(), 9);
    assert!(
        shown["holdout"]["curve"][0]["precision"].is_f64()
            && shown["importance"]["layers"][0]["share"].is_f64()
    );
    assert_eq!(server.get("/sla/models").expect(200), json!({"models": [shown]}));
    assert_eq!(decisions(ask(&server)), json!(["accept", "accept"]));

    server.send("/traces/log/records", log(800..824, |minute| minute % 4 == 2)).expect(200);
    let first = ask(&server);
    assert_eq!(decisions(first.clone()), json!(["reject", "accept"]));
    let generous = json!({"model": "risk", "jobs": request["jobs"], "margin": 0.9999, "penalty_rate": 0});
    assert_eq!(decisions(server.post("/sla/predict", generous).expect(200)), json!(["accept", "accept"]));
    let bad = json!({"model": "risk", "jobs": [], "margin": 20});
    server.post("/sla/predict", bad).refused(422, "invalid_field", "`margin`");

    train("logistic-regression");
    assert_eq!(ask(&server)["version"], 2);
    server.send("/sla/models/risk/rollback", "").expect(200);
    server.restart(Signal::SIGTERM);
    assert_eq!(ask(&server), first);
    server.send("/sla/models/risk/versions/2/activate", "").expect(200);
    assert_eq!(server.get("/sla/models/risk/versions").expect(200)["versions"][1]["active"], false);
    assert_eq!(server.delete("/sla/models/risk/versions?keep=0").expect(200), json!({"deleted": [1]}));
    server.send("/sla/models/risk/rollback", "").refused(404, "not_found", "no earlier version");

    // Forecast models have names of their own.
    assert_eq!(server.get("/models").expect(200), json!({"models": []}));
    server.delete("/models/sla%2Frisk").refused(404, "not_found", "no trained model");
    server.delete("/traces/log").refused(409, "in_use", "sla/risk");
    server.delete("/sla/models/risk").expect(204);
    server.post("/sla/predict", request.clone()).refused(404, "not_found", "risk");
    server.delete("/traces/log").expect(204);

    server.send("/traces?name=calm", log(0..100, |_| false)).expect(201);
    server.post("/sla/models", json!({"name": "m", "trace": "calm"})).refused(
        422,
        "not_enough_data",
        "one class",
    );
}
