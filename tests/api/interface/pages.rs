//! Views name a reply's fields by text, so only a page that is filled in shows that they still agree.

use serde_json::{Value, json};

use crate::server::{Server, T0, generate};

#[track_caller]
fn shows(server: &Server, path: &str, words: &str) -> String {
    let page: String = server.get(path).expect(200).as_str().unwrap().into();
    for word in words.split('|') {
        assert!(page.contains(word), "{path} lacks {word:?}");
    }
    assert!(!page.contains("NaN"), "{path}");
    page
}

/// Runs a job, and looks at its page.
#[track_caller]
fn result_shows(server: &Server, path: &str, request: Value, words: &str) {
    let job = server.job_in(&server.post(path, request).expect(202), &["succeeded", "failed"]);
    assert_eq!(job["state"], "succeeded", "{job}");
    shows(server, &format!("/ui/jobs/{}", job["id"]), words);
}

#[test]
fn every_page_says_what_to_do_first_and_then_shows_its_data() {
    let server = Server::start();
    for part in ["", "ui/traces", "ui/analyses", "ui/models", "ui/sla"] {
        shows(&server, &format!("/{part}"), "Upload a trace");
    }
    shows(&server, "/ui/scalers", "Train a model");
    shows(&server, "/ui/jobs", "Train a model");

    let oddity = format!("odd,{0},{0},{0},900000,1,ana,batch,FAILED\n", T0 - 500_000);
    server.send("/traces?name=cluster", generate("jobs", 14, 8) + &oddity).expect(201);
    shows(
        &server,
        "/ui/traces/cluster?target=usage&period=last+day",
        "Usage in processors|polygon|Read as|Gaps",
    );
    let analyses = [
        (json!({"method": "sequal"}), "ranks first|polyline|Mean silhouette|Sharpness|Agreement with users"),
        (
            json!({"method": "efection", "methods": ["k-means"], "clusters": [3]}),
            "Davies-Bouldin</th>|Eligible",
        ),
        (json!({"method": "pca-mcdm", "methods": ["k-means"], "clusters": [3]}), "3 clusters of|Closeness"),
        (json!({"method": "segmentation"}), "Share of the load|Busiest|Local hour: 23|Sun|assignments"),
        (json!({"method": "anomalies"}), "fit no segment|Radii away|Nearest segment"),
        (json!({"method": "profile"}), "Suits clustering|Distinct values|Skewness"),
        (json!({"method": "regression", "target": "run_time"}), "for the mean|Flexible"),
    ];
    for (mut request, words) in analyses {
        request["sample"] = json!(300);
        result_shows(&server, "/traces/cluster/analyses", request, words);
    }
    shows(&server, "/ui/analyses", "SeQual|ranks first|fit no segment");

    let spec = |method| json!({"name": "cpus", "trace": "cluster", "method": method, "until": T0 - 86_400});
    result_shows(&server, "/models", spec("naive"), "Open the model|Quantile loss|Mean error");
    server.work("/models", spec("sma"));
    shows(
        &server,
        "/ui/models/cpus",
        "Demand in processors|25% to 75%|Steps ahead: 24|Roll back|Append newer data",
    );
    server
        .work("/models", json!({"name": "past", "trace": "cluster", "method": "sma", "until": T0 - 86_400}));
    server.predict(json!({"model": "past", "at": T0 - 86_400}));
    shows(
        &server,
        "/ui/models/past",
        "Forecasts scored|Repeating the last value|Latest forecast at the time",
    );
    shows(&server, "/ui/models", "Better than naive|Horizon</th>|href=\"/ui/models/cpus\"");
    result_shows(&server, "/traces/cluster/backtests", json!({"method": "sma"}), "Leaderboard|Steps ahead");

    server.put("/scalers/nodes", json!({"model": "cpus", "per_replica": 8, "on_stale": 3})).expect(200);
    server.work("/scalers/nodes/replays", json!({}));
    shows(
        &server,
        "/ui/scalers/nodes",
        "Replicas|data-word=\"stale\"|Unserved load</dt>|This policy|Quantile 0.9",
    );
    let search = json!({"name": "risk", "trace": "cluster", "classifiers": ["logistic-regression"], "resamplers": ["none"]});
    result_shows(&server, "/sla/models", search, "href=\"/ui/sla/risk\"");
    shows(&server, "/ui/sla/risk", "Any threshold|Accept every job|Accept all|Feature</th>|Rejects above");
    shows(&server, "/ui/sla", "Precision</th>|logistic-regression");
    shows(&server, "/", "Demand in processors|href=\"/ui/scalers/nodes\"|Latest jobs");
}

#[test]
fn pages_are_guarded_and_their_problems_are_pages() {
    let server = Server::with(&[("TRACECAST_WORKERS", "0")]);
    let missing = server.get("/ui/models/%3Cscript%3E");
    assert!(missing.headers["content-security-policy"].to_str().unwrap().contains("default-src 'none'"));
    assert!(missing.expect(404).as_str().unwrap().contains("no trained model named &quot;&lt;script&gt;"));
    assert_eq!(server.call("GET", "/ui/traces", &[("host", "elsewhere.example")], b"").status, 403);

    // One sample has no interval to draw it by, which spoils the chart alone.
    server.send("/traces?name=one", "timestamp,value\n1700000000,1\n").expect(201);
    shows(&server, "/ui/traces/one", "Import report|two samples");

    server.send("/traces?name=cluster", generate("jobs", 2, 3)).expect(201);
    for _ in 0..51 {
        server.post("/traces/cluster/analyses", json!({"method": "profile"})).expect(202);
    }
    assert!(
        !shows(&server, "/ui/jobs?state=queued", "POST /jobs/2/cancel|?state=queued&amp;before=2")
            .contains("jobs/1/")
    );
    shows(&server, "/ui/jobs?state=queued&before=2", "POST /jobs/1/cancel|Newest");
    shows(&server, "/ui/jobs/1", "Waiting for a worker|data-refresh=\"1\"");
}
