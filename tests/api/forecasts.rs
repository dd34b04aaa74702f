use serde_json::{Value, json};

use crate::server::{Server, T0, generate, numbers};

fn assert_sound(forecast: &Value, horizon: usize) {
    let levels: Vec<_> = forecast["quantiles"].as_object().unwrap().values().map(numbers).collect();
    let parts: Vec<_> =
        forecast["segments"].as_array().unwrap().iter().map(|segment| numbers(&segment["point"])).collect();
    let point = numbers(&forecast["point"]);
    assert_eq!(point.len(), horizon);
    for (step, point) in point.iter().enumerate() {
        assert!(levels.iter().map(|level| level[step]).is_sorted() && levels[0][step] >= 0.0);
        assert!((parts.iter().map(|part| part[step]).sum::<f64>() - point).abs() < 1e-6);
    }
}

fn skill(model: &Value) -> f64 {
    let leaderboard = model["backtest"]["leaderboard"].as_array().unwrap();
    assert!(
        ["naive", "seasonal-naive"]
            .iter()
            .all(|name| leaderboard.iter().any(|entry| entry["method"] == *name))
    );
    leaderboard.iter().find(|entry| entry["method"] == model["method"]).unwrap()["skill"].as_f64().unwrap()
}

#[test]
fn job_log_is_forecast_by_segment_from_stored_or_inline_records() {
    let (server, log) = (Server::start(), generate("jobs", 28, 16));
    let model = server.learn("log", &log, json!({"method": "micrast", "batches": 300}));
    assert!(model["segments"].as_array().unwrap().len() > 1 && skill(&model) > 0.1, "{model}");
    assert_eq!(
        (&model["target"], &model["step"], &model["horizon"]),
        (&json!("demand"), &json!(3600), &json!(24))
    );

    let stored = server.predict(json!({"model": "log"}));
    assert_sound(&stored, 24);
    assert_eq!(
        (&stored["method"], &stored["fallback"], &stored["start"]),
        (&json!("micrast"), &Value::Null, &model["trained_until"])
    );
    assert!(
        stored["segments"].as_array().unwrap().iter().all(|segment| segment["matched"] == true),
        "{stored}"
    );
    assert_eq!(
        server.get("/predict?model=log&quantiles=0.9").expect(200)["quantiles"]["0.9"],
        stored["quantiles"]["0.9"]
    );

    let header: Vec<_> = log.lines().next().unwrap().split(',').collect();
    let record = |line: &str| -> Value { header.iter().copied().zip(line.split(',')).collect() };
    let mut records: Vec<_> = log.lines().skip(1).map(record).collect();
    assert_eq!(server.predict(json!({"model": "log", "records": records})), stored);

    for record in &mut records {
        (record["processors"], record["requested_time"]) = (json!(1e7), json!(1e9));
    }
    let strange = server.predict(json!({"model": "log", "records": records}));
    assert_eq!((&strange["segments"][0]["matched"], &strange["fallback"]), (&json!(false), &Value::Null));
    records[3]["submit"] = json!("soon");
    server.post("/predict", json!({"model": "log", "records": records})).refused(
        422,
        "invalid_field",
        "records[3]",
    );

    server.post("/predict", json!({"model": "log", "at": T0 - 86400})).refused(
        422,
        "seen_in_training",
        "backtest",
    );
    server.post("/predict", json!({"model": "log", "quantiles": [1.5]})).refused(
        422,
        "invalid_field",
        "0.99",
    );
    server.delete("/traces/log").refused(409, "in_use", "\"log\"");
    server.delete("/models/log").expect(204);
    server.post("/predict", json!({"model": "log"})).expect(404);
    server.delete("/traces/log").expect(204);
}

#[test]
fn fleet_model_serves_stored_and_unseen_series_and_labels_its_fallbacks() {
    let server = Server::start();
    let file = generate("metrics", 3, 3) + &format!("{},newcomer,5,5\n", T0 - 300);
    let options = json!({"target": "cpu", "inputs": ["memory"], "selector": "efection", "method": "micrast", "batches": 300});
    let model = server.learn("fleet", &file, options);
    assert!(skill(&model) > 0.1, "{model}");
    assert_eq!(model["skipped"], json!([{"series": "newcomer", "observed_steps": 1, "needed_steps": 108}]));
    server.post("/models", json!({"name": "m", "trace": "fleet"})).refused(
        422,
        "invalid_field",
        "\"cpu\", \"memory\"",
    );
    server
        .post(
            "/models",
            json!({"name": "m", "trace": "fleet", "target": "cpu", "step": "1h", "method": "micrast"}),
        )
        .refused(422, "not_enough_data", "72");

    let stored = server.predict(json!({"model": "fleet", "series": "vm1", "quantiles": [0.01, 0.5, 0.975]}));
    assert_sound(&stored, 12);
    assert_eq!(stored["segments"][0]["quantiles"], stored["quantiles"]);
    let series = |target| server.get(&format!("/traces/fleet/series?series=vm1&target={target}")).expect(200);
    let history = json!({"start": series("cpu")["start"], "values": series("cpu")["values"], "inputs": {"memory": series("memory")["values"]}});
    assert_eq!(
        server.predict(json!({"model": "fleet", "history": history, "quantiles": [0.01, 0.5, 0.975]})),
        stored
    );

    let short = server.predict(json!({"model": "fleet", "series": "newcomer"}));
    assert_eq!((&short["method"], numbers(&short["point"])), (&json!("naive"), vec![5.0; 12]));
    assert!(short["fallback"].as_str().unwrap().contains("48"));
    let stale = server.predict(json!({"model": "fleet", "series": "vm1", "at": T0 + 30 * 86400}));
    assert!(stale["fallback"].as_str().unwrap().contains("0 of the last 48"));
    let nothing = json!({"model": "fleet", "history": {"start": T0, "values": [null]}});
    server.post("/predict", nothing).refused(422, "not_enough_data", "no value");

    server.send("/traces/fleet/records", format!("timestamp,series,cpu\n{T0},newcomer,8\n")).expect(200);
    assert_eq!(server.predict(json!({"model": "fleet", "series": "newcomer"}))["point"][0], 8.0);
    server.work(
        "/models",
        json!({"name": "fleet", "trace": "fleet", "target": "memory", "method": "seasonal-naive"}),
    );
    let second = server.predict(json!({"model": "fleet", "series": "vm1"}));
    assert_eq!((&second["version"], &second["method"]), (&json!(2), &json!("seasonal-naive")));
}

#[test]
fn forecast_follows_late_samples_of_the_series_that_move_with_it() {
    let value = |worker: i64, step: i64| 100 * (step / 17 % 3) + (step * step * worker + worker) % 31;
    let rows = |workers: std::ops::Range<i64>, steps: std::ops::Range<i64>| {
        let row = |worker, step| format!("{},w{worker},{}\n", T0 + 300 * step, value(worker, step));
        let rows = workers.flat_map(|worker| steps.clone().map(move |step| row(worker, step)));
        "timestamp,series,value\n".to_owned() + &rows.collect::<String>()
    };
    let server = Server::start();
    server.learn("pool", &rows(1..6, 0..300), json!({"method": "micrast", "batches": 80}));
    let values: Vec<_> = (0..=300).map(|step| value(1, step)).collect();
    let after = |workers| {
        server.send("/traces/pool/records", rows(workers, 300..301)).expect(200);
        let stored = server.predict(json!({"model": "pool", "series": "w1"}));
        assert_eq!(
            server.predict(json!({"model": "pool", "history": {"start": T0, "values": values}})),
            stored
        );
        stored
    };
    assert_ne!(after(1..2)["point"], after(2..6)["point"]);
}
