use serde_json::json;

use crate::server::{Server, generate, numbers};

#[test]
fn sequal_and_efection_analyse_job_logs_and_metrics() {
    let server = Server::start();
    server.send("/traces?name=log", generate("jobs", 14, 20)).expect(201);
    server.send("/traces?name=fleet", generate("metrics", 3, 6)).expect(201);
    for (trace, target) in [("log", None), ("fleet", Some("cpu"))] {
        let analyse = |method| {
            server.work(
                &format!("/traces/{trace}/analyses"),
                json!({"method": method, "target": target, "sample": 2000}),
            )
        };
        let sequal = analyse("sequal");
        let ranking = sequal["ranking"].as_array().unwrap();
        assert!(
            ranking.len() >= 3 && ranking.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64())
        );
        assert!(
            ranking
                .iter()
                .all(|rank| !["job_id", "user", "submit"].contains(&rank["attribute"].as_str().unwrap()))
        );
        assert_eq!(ranking.iter().map(|rank| numbers(&rank["curve"]).len()).max(), Some(49));
        assert_eq!(analyse("sequal"), sequal);

        let efection = analyse("efection");
        let candidates = efection["candidates"].as_array().unwrap();
        let best = &efection["best"];
        let mut eligible = candidates.iter().filter(|candidate| candidate["eligible"] == true);
        assert!(eligible.all(|other| other["davies_bouldin"].as_f64() >= best["davies_bouldin"].as_f64()));
        assert!(best["largest_share"].as_f64().unwrap() <= 0.8);
        for method in ["k-means", "farthest-first", "gaussian-mixture"] {
            assert!(candidates.iter().any(|candidate| candidate["method"] == method), "{method}");
        }
        let pair = &efection["related"][0]["attributes"];
        assert!(
            pair.is_null() && trace == "fleet"
                || candidates.iter().any(|candidate| candidate["attributes"] == *pair)
        );
    }
    let request = json!({"method": "sequal", "attributes": ["user"]});
    server.post("/traces/log/analyses", request).refused(422, "invalid_field", "\"processors\"");
    server.post("/traces/log/analyses", json!({"method": "magic"})).refused(422, "invalid_field", "sequal");
}

#[test]
fn regression_beats_the_mean_where_an_attribute_follows_from_the_others() {
    let server = Server::start();
    server.send("/traces?name=log", generate("jobs", 7, 12)).expect(201);
    let request = json!({"method": "regression", "target": "run_time", "attributes": ["requested_time", "processors"]});
    let analysis = server.work("/traces/log/analyses", request);
    let error = |name: &str| analysis["errors"][name].as_f64().unwrap();
    assert!(["linear", "svr", "flexible"].iter().all(|name| (error("hindsight")..0.8 * error("mean")).contains(&error(name))));
    assert!(analysis["folds"][4]["linear_attributes"].as_array().unwrap().contains(&json!("requested_time")));
    server.post("/traces/log/analyses", json!({"method": "regression"})).refused(422, "invalid_field", "\"cpu_time\"");
}
