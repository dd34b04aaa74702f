use std::collections::BTreeSet;

use serde_json::{Value, json};
use tracecast::trace::time::Time;

use crate::server::{Server, eventually};

const DASHBOARD: &str = include_str!("../../../config/grafana-dashboard.json");

#[test]
fn grafana_dashboard_asks_only_for_metrics_that_are_exported() {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let queries = dashboard["panels"].to_string() + &dashboard["templating"].to_string();
    let words = queries.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names: BTreeSet<_> = words.filter(|word| word.starts_with("tracecast_")).collect();
    assert!(names.len() > 10);

    // A model is scored once what it forecast has been observed.
    let server = Server::start();
    let now = Time::now().0 / 60;
    let minutes = |from: i64, to: i64| {
        (now - from..now - to)
            .fold("timestamp,value\n".to_owned(), |file, minute| file + &format!("{},5\n", minute * 60))
    };
    server.learn("web", &minutes(300, 120), json!({"method": "naive"}));
    server.predict(json!({"model": "web"}));
    server.send("/traces/web/records", minutes(120, 0)).expect(200);
    server.put("/traces/web/feed", json!({})).expect(200);
    server.put("/scalers/web", json!({"model": "web"})).expect(200);
    server.put("/models/web/upkeep", json!({"enabled": false})).expect(200);
    let metrics = eventually("the model is scored", || {
        Some(server.get("/metrics").expect(200).as_str()?.to_owned())
            .filter(|text| text.contains("model_mae{"))
    });
    let exported: BTreeSet<_> = metrics.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
    assert_eq!(names.difference(&exported).collect::<Vec<_>>(), [&""; 0]);
}
