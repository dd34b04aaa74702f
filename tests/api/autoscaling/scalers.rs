use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tracecast::trace::time::Time;

use super::minutes;
use crate::server::{Server, T0, eventually, generate, numbers};

#[test]
fn scaler_answers_from_a_cold_start_to_stale_data_and_says_why() {
    let mut server = Server::start();
    let now = Time::now().0;
    let wave = |ago: i64| if ago == 0 { 100.0 } else { 100.0 + 20.0 * (ago as f64).sin() };
    server.send("/traces?name=load", minutes(&["web", "db"], 200, wave)).expect(201);
    let put = |mut policy: Value| {
        (policy["model"], policy["series"], policy["trace"]) = (json!("m"), json!("web"), json!("load"));
        server.put("/scalers/web", policy)
    };
    let says = |policy: Value| {
        put(policy).expect(200);
        let reply = server.get("/scalers/web").expect(200);
        (reply["value"].as_f64().unwrap(), reply["reason"].as_str().unwrap().to_owned())
    };

    server.put("/scalers/web", json!({"model": "m"})).refused(404, "not_found", "`trace`");
    server.put("/scalers/web", json!({"trace": "load"})).refused(422, "invalid_field", "`series`");
    put(json!({"quantile": 90})).refused(422, "invalid_field", "`quantile`");
    put(json!({"floors": [{"value": 1}]})).refused(422, "invalid_field", "`until`");
    let cold = put(json!({})).expect(200);
    assert!(
        cold["value"].as_f64() > Some(100.0) && cold["fallback"].as_str().unwrap().contains("not trained"),
        "{cold}"
    );

    server.work("/models", json!({"name": "m", "trace": "load", "method": "naive"}));
    put(json!({"lead": "1h"})).refused(422, "invalid_field", "`horizon`");
    let warm = put(json!({"lead": "5m"})).expect(200);
    let forecast = server.predict(json!({"model": "m", "series": "web"}));
    let time = |value: &Value| value.as_str().unwrap().parse::<Time>().unwrap().0;
    let steps = (time(&warm["at"]) + 300 - time(&forecast["start"])) as usize / 60 + 1;
    let peak = numbers(&forecast["quantiles"]["0.9"])[..steps].iter().copied().fold(0.0, f64::max);
    assert_eq!(
        json!([warm["value"], warm["reason"], warm["version"], warm["fallback"]]),
        json!([peak, "forecast", 1, null])
    );

    assert_eq!(says(json!({"quantile": 0.1})), (100.0, "observed".into()));
    assert_eq!(says(json!({"quantile": 0.1, "headroom": 0.1, "per_replica": 10})).0, 11.0);
    assert!(says(json!({"quantile": 0.1, "at_least_observed": false})).0 < 100.0);
    assert_eq!(says(json!({"per_replica": 100, "min": 5})), (5.0, "min".into()));
    let floors = json!([{"value": 900, "from": now + 300, "until": now + 900}, {"value": 990, "until": now}]);
    assert_eq!(says(json!({"floors": floors})), (900.0, "floor".into()));
    assert_eq!(says(json!({"floors": floors, "max": 50})), (50.0, "max".into()));

    server.put("/scalers/web/override", json!({"value": 70})).refused(422, "invalid_field", "expire");
    server.put("/scalers/web/override", json!({"value": 70, "for": "1h", "reason": "launch"})).expect(200);
    assert_eq!(says(json!({"max": 50})), (70.0, "override".into()));
    server.restart(Signal::SIGKILL);
    assert!(server.get("/scalers/web").expect(200)["explanation"].as_str().unwrap().contains("launch"));
    assert_eq!(server.delete("/scalers/web/override").expect(200)["value"], 50.0);

    server.send("/traces?name=old", generate("jobs", 2, 4)).expect(201);
    server.put("/scalers/old", json!({"model": "old", "min": 3})).expect(200);
    server.get("/scalers/old").refused(503, "stale_data", "`max_age` is 21600 s");
    assert_eq!(server.get("/scalers").expect(200)["scalers"][0]["error"]["code"], "stale_data");
    let metrics = server.get("/metrics").expect(200).as_str().unwrap().to_owned();
    assert!(
        metrics.contains("scaler_up{scaler=\"old\"} 0") && !metrics.contains("scaler_value{scaler=\"old\"}")
    );
    let stale = server.put("/scalers/old", json!({"model": "old", "on_stale": 12})).expect(200);
    assert_eq!(json!([stale["value"], stale["reason"]]), json!([12.0, "stale"]));
    let running = format!("job_id,submit,start,end,processors\nx,{0},{0},,5000\n", now - 120);
    server.send(&format!("/traces/old/records?as_of={now}"), running).expect(200);
    assert!(server.get("/scalers/old").expect(200)["observed"].as_f64() >= Some(5000.0));
    server.delete("/scalers/old").expect(204);
    server.get("/scalers/old").refused(404, "not_found", "PUT");
}

#[test]
fn many_series_untrained_traces_and_csv_come_from_predict_and_are_scored_later() {
    let server = Server::start();
    let file = generate("metrics", 1, 2) + &format!("{},=cmd(),5,5\n", T0 - 300);
    server.learn("fleet", &file, json!({"target": "cpu", "method": "naive", "horizon": 2}));
    eventually("every series is forecast unasked", || {
        let metrics = server.get("/metrics").expect(200);
        (metrics.as_str().unwrap().matches("\ntracecast_forecast_start").count() == 3).then_some(())
    });

    let alone = server.predict(json!({"model": "fleet", "series": "vm1"}));
    let mut many = server.post("/predict", json!({"model": "fleet", "series": ["none", "vm1"]})).expect(200)
        ["forecasts"]
        .take();
    many[1]["forecast"]["data_age_seconds"].take();
    assert_eq!((&many[0]["error"]["code"], &many[1]["forecast"]), (&json!("invalid_field"), &alone));

    let csv = server.get("/predict?model=fleet&all_series=true&quantiles=0.9&format=csv").expect(200);
    let lines: Vec<_> = csv.as_str().unwrap().lines().collect();
    assert_eq!((lines.len(), lines[0]), (7, "timestamp,series,point,0.9,fallback,error"));
    assert!(lines[1].starts_with("2024-01-01T00:00:00Z,'=cmd(),5"), "{}", lines[1]);

    let instant = server.predict(json!({"trace": "fleet", "target": "cpu", "series": "vm1", "horizon": 2}));
    assert_eq!((&instant["model"], &instant["point"]), (&Value::Null, &alone["point"]));
    assert!(instant["fallback"].as_str().unwrap().contains("weights"));
    server.post("/predict", json!({"model": "fleet", "step": 60})).refused(422, "invalid_field", "its own");

    let point = alone["point"][0].as_f64().unwrap();
    server
        .send("/traces/fleet/records", format!("timestamp,series,cpu\n{T0},vm1,{}\n", point + 2.0))
        .expect(200);
    let kept = server.get("/models/fleet/forecasts?series=vm1").expect(200);
    assert_eq!(kept["forecasts"][0]["quantiles"], alone["quantiles"]);
    assert_eq!(kept["forecasts"][0]["actual"], json!([point + 2.0, null]));
    assert!(
        kept["accuracy"]["points"] == 1 && (kept["accuracy"]["mae"].as_f64().unwrap() - 2.0).abs() < 1e-9,
        "{kept}"
    );

    server.put("/scalers/vm1", json!({"model": "fleet", "series": "vm1", "lead": "5m"})).expect(200);
    let replay = server.work("/scalers/vm1/replays", json!({"stabilization": 0}));
    assert_eq!(
        json!([replay["method"], replay["startup"], replay["stabilization"]]),
        json!(["naive", 300, 0])
    );
    assert!(replay["policy"]["replica_hours"].as_f64() > Some(0.0) && replay["summary"].is_string());
    server.post("/traces/fleet/replays", json!({"policy": {"model": "fleet"}})).refused(
        422,
        "invalid_field",
        "`training`",
    );
}
