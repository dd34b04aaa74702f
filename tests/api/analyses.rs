use serde_json::json;

use crate::server::{Server, T0, generate, numbers};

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
        assert!(best["attributes"].as_array().unwrap().contains(&ranking[0]["attribute"]));
        assert!(best["largest_share"].as_f64().unwrap() <= 0.8);
        for method in "k-means x-means cascade-k-means farthest-first fuzzy-c-means self-organising-map lvq gaussian-mixture agglomerative".split(' ') {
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
    let request =
        json!({"method": "regression", "target": "run_time", "attributes": ["requested_time", "processors"]});
    let analysis = server.work("/traces/log/analyses", request);
    let error = |name: &str| analysis["errors"][name].as_f64().unwrap();
    assert!(
        ["linear", "svr", "flexible"]
            .iter()
            .all(|name| (error("hindsight")..0.8 * error("mean")).contains(&error(name)))
    );
    assert!(analysis["folds"][4]["linear_attributes"].as_array().unwrap().contains(&json!("requested_time")));
    server.post("/traces/log/analyses", json!({"method": "regression"})).refused(
        422,
        "invalid_field",
        "\"cpu_time\"",
    );
}

#[test]
fn rival_selectors_and_the_profile_describe_job_logs_and_metrics() {
    let server = Server::start();
    server.send("/traces?name=log", generate("jobs", 30, 20)).expect(201);
    server.send("/traces?name=fleet", generate("metrics", 3, 6)).expect(201);
    for (trace, target) in [("log", None), ("fleet", Some("cpu"))] {
        let analyse = |method| {
            server.work(
                &format!("/traces/{trace}/analyses"),
                json!({"method": method, "target": target, "sample": 500}),
            )
        };
        for method in ["laplacian", "relief", "pearson"] {
            assert!(
                analyse(method)["ranking"][0]["users"]["adjusted_rand"].as_f64() > Some(0.02),
                "{trace} {method}"
            );
        }
        let pca = analyse("pca-mcdm");
        assert!(
            numbers(&pca["components"]).iter().sum::<f64>() >= 0.9
                && pca["alternatives"][0]["closeness"].as_f64() > Some(0.5)
        );
        let profile = analyse("profile");
        assert_eq!(
            [&profile["suitable"], &profile["stationary"], &profile["busiest_users_share"]],
            [&json!(true), &json!(true), &json!(1.0)]
        );
    }
    server.send("/traces?name=uniform", "submit,processors\n1,1\n2,1\n").expect(201);
    assert_eq!(server.work("/traces/uniform/analyses", json!({"method": "profile"}))["suitable"], false);
    for method in
        ["sequal", "efection", "laplacian", "relief", "pearson", "pca-mcdm", "segmentation", "anomalies"]
    {
        assert_eq!(
            server.work("/traces/uniform/analyses", json!({"method": method}))["dropped"][0]["attribute"],
            "processors"
        );
    }
}

/// Jobs of each size, from its own user at its own hour, for 200 days.
fn sized_jobs(sizes: &[(u32, &str, i64)]) -> String {
    let job = |day: i64, (size, user, hour): (u32, &str, i64)| {
        let submit = T0 + day * 86400 + hour * 3600;
        format!("={size}-{day},{submit},{submit},{},{size},{user}\n", submit + 3000 + day)
    };
    let rows = (0..200).flat_map(|day| sizes.iter().map(move |&size| job(day, size)));
    "job_id,submit,start,end,processors,user\n".to_owned() + &rows.collect::<String>()
}

#[test]
fn segments_are_described_assigned_and_keep_their_ids_when_a_pattern_appears() {
    let server = Server::start();
    server
        .send("/traces?name=log&timezone=Asia/Tokyo", sized_jobs(&[(16, "ann", 1), (240, "bob", 5)]))
        .expect(201);
    let segment = || {
        server.work("/traces/log/analyses", json!({"method": "segmentation", "attributes": ["processors"]}))
    };
    let train = || {
        server.work(
            "/models",
            json!({"name": "m", "trace": "log", "method": "micrast", "horizon": 1, "step": "1d", "batches": 80}),
        )
    };
    let (first, _) = (segment(), train());
    let large = &first["segments"][1];
    assert_eq!(
        [&large["label"], &large["share"], &large["load_share"]],
        [&json!("240 processors"), &json!(0.5), &json!(0.9375)]
    );
    assert_eq!(
        (&large["daily"][14], &large["busiest"]),
        (&json!(1.0), &json!([{"name": "bob", "load_share": 1.0}]))
    );
    assert!((large["centroid"]["processors"].as_f64().unwrap() - 240.0).abs() < 1e-9);
    let csv = server.get("/jobs/1/assignments").expect(200);
    let lines: Vec<_> = csv.as_str().unwrap().lines().collect();
    assert_eq!(
        (lines.len(), lines[0], lines[2]),
        (401, "job_id,submit,segment,distance,matched", "'=240-0,2024-01-01T05:00:00Z,1,0,true")
    );
    server.get("/jobs/2/assignments").refused(404, "not_found", "segmentation");

    server.send("/traces/log/records", sized_jobs(&[(1, "cy", 3)])).expect(200);
    for found in [segment(), train(), server.predict(json!({"model": "m"}))] {
        let ids: Vec<_> = found["segments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|segment| json!([segment["label"], segment["id"]]))
            .collect();
        assert_eq!(json!(ids), json!([["1 processor", 2], ["16 processors", 0], ["240 processors", 1]]));
    }
}

#[test]
fn planted_record_and_series_are_the_anomalies_and_the_attribute_is_named() {
    let server = Server::start();
    let odd = format!("odd,{T0},{T0},{},90000,eve\n", T0 + 3100);
    server.send("/traces?name=log", sized_jobs(&[(16, "ann", 1), (240, "bob", 5)]) + &odd).expect(201);
    let found = server.work("/traces/log/analyses", json!({"method": "anomalies"}));
    let first = &found["anomalies"][0];
    assert_eq!(
        json!([found["count"], first["id"], first["attribute"], first["value"]]),
        json!([1, "odd", "processors", 90000.0])
    );

    let giant: String = (1..=36)
        .map(|step| format!("{},giant,{},1\n", T0 - 300 * step, 1e9 + (step % 5) as f64 * 1e8))
        .collect();
    server.send("/traces?name=fleet", generate("metrics", 3, 9) + &giant).expect(201);
    let found = server.work("/traces/fleet/analyses", json!({"method": "anomalies", "target": "cpu"}));
    assert_eq!(
        json!([found["anomalies"][0]["id"], found["anomalies"][0]["attribute"]]),
        json!(["giant", "level"])
    );
    let fleet = server.work("/traces/fleet/analyses", json!({"method": "segmentation", "target": "cpu"}));
    assert!(
        fleet["segments"].as_array().unwrap().iter().all(|segment| segment["busiest"][0]["name"].is_string())
    );
}
