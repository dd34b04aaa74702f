use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use tracecast::trace::time::Time;

use super::minutes;
use super::prometheus::Prometheus;
use crate::server::{Server, eventually};

const ODD_NAME: &str = "a\"b\\c<script>";

/// Prometheus scrapes a scaler's value from the service, and that comes back both by query and by remote write.
#[test]
fn real_prometheus_feeds_scalers_by_pull_and_by_remote_write() {
    let mut prometheus = Prometheus::new();
    let server = Server::with(&[("TRACECAST_SOURCES__PROD__URL", &prometheus.client.url)]);
    server.learn("web", &minutes(&[ODD_NAME], 30, |_| 42.5), json!({"method": "naive"}));
    server.put("/scalers/origin", json!({"model": "web"})).expect(200);
    prometheus.start(json!({
        "scrape_configs": [{
            "job_name": "tracecast",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [server.url.trim_start_matches("http://")]}],
        }],
        "remote_write": [{
            "url": format!("{}/traces/pushed/write", server.url),
            "write_relabel_configs": [{"source_labels": ["__name__"], "regex": "tracecast_scaler_value", "action": "keep"}],
            "queue_config": {"batch_send_deadline": "100ms"},
            "metadata_config": {"send_interval": "1s"},
        }],
    }));
    let follow = |name: &str, query: &str, backfill: i64| {
        server.put(
            &format!("/traces/{name}/feed"),
            json!({"source": "prod", "query": query, "step": 1, "backfill": backfill}),
        )
    };
    let feed_when = |name: &str, is_so: &dyn Fn(&Value) -> bool| {
        eventually(name, || Some(server.get(&format!("/traces/{name}/feed")).body).filter(is_so))
    };

    follow("bad", "sum(", 10).refused(422, "invalid_field", "parse error");
    let elsewhere = json!({"source": prometheus.client.url, "query": "up"});
    server.put("/traces/bad/feed", elsewhere).refused(422, "invalid_field", "\"prod\"");
    server.get("/traces/bad").expect(404);

    // More than twice what Prometheus gives in one reply, and each value is its own time.
    follow("clock", "vector(time())", 30_000).expect(200);
    let clock = feed_when("clock", &|feed| feed["state"] == "following");
    assert_eq!(clock["failures"], 0, "{clock}");
    assert!(clock["notes"][0].as_str().unwrap().contains("counter"));
    let series = server.get("/traces/clock/series").expect(200);
    let start = series["start"].as_str().unwrap().parse::<Time>().unwrap().0;
    let values = series["values"].as_array().unwrap();
    assert!(values.len() >= 29_998 && values.iter().zip(start..).all(|(value, time)| *value == time as f64));

    follow("holes", "vector(1 / (time() % 4)) unless vector(time() % 4) == 3", 100).expect(200);
    assert!(feed_when("holes", &|feed| feed["state"] == "following")["missing"].as_u64() >= Some(24));
    let holes = server.get("/traces/holes/series?step=1").expect(200)["values"].to_string();
    assert!(holes.contains("1.0,0.5,null,null,1.0"), "{holes}");

    // The sum has two series of one label set at every fifth second, which Prometheus refuses.
    let clash = "label_replace(label_replace(vector(time() % 5) == 0, 'a', 'x', '', '') or vector(7), 'a', '', '', '')";
    eventually("the query is taken", || (follow("clash", clash, 20).status == 200).then_some(()));
    feed_when("clash", &|feed| feed["samples"].as_u64() > Some(12) && feed["failures"].as_u64() > Some(2));

    follow("empty", "no_such_metric", 10).expect(200);
    feed_when("empty", &|feed| feed["empty_replies"].as_u64() > Some(0));
    server.put("/scalers/empty", json!({"trace": "empty"})).expect(200);
    server.get("/scalers/empty").refused(503, "stale_data", "no samples yet");

    follow("pulled", "sum(tracecast_scaler_value{scaler='origin'})", 10).expect(200);
    feed_when("pushed", &|feed| feed["samples"].as_u64() > Some(1));
    let origin = format!(
        r#"tracecast_scaler_value{{instance="{}",job="tracecast",scaler="origin"}}"#,
        server.url.trim_start_matches("http://")
    );
    for policy in [
        json!({"trace": "pulled", "lead": 5}),
        json!({"trace": "pushed", "lead": 5, "step": 1, "series": origin}),
    ] {
        server.put("/scalers/last", policy).expect(200);
        let reply = eventually("the scaler has a value", || {
            Some(server.get("/scalers/last")).filter(|r| r.status == 200)
        });
        assert_eq!(reply.body["value"], 42.5, "{}", reply.body);
    }

    let forecasts = prometheus.query("tracecast_forecast{quantile='0.9', ahead='0'}");
    assert_eq!(
        (&forecasts[0]["metric"]["series"], &forecasts[0]["value"][1]),
        (&json!(ODD_NAME), &json!("42.5"))
    );
    for query in [
        "tracecast_queue_depth == 0",
        "tracecast_jobs{kind='training', state='succeeded'} == 1",
        "tracecast_feed_up{trace='clock', source='prod'} == 1",
        "tracecast_http_requests_total{route='/scalers/{name}', status='503'} > 0",
        "tracecast_http_request_duration_seconds_count{route='/models'} == 1",
    ] {
        eventually(query, || prometheus.query(query).pop());
    }
    assert_eq!(prometheus.query("min_over_time(up[1h]) == 1").len(), 1);
}

#[test]
fn source_gets_its_credentials_which_no_reply_shows_and_its_redirect_is_not_followed() {
    let (source, elsewhere) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/prefix/", source.local_addr().unwrap());
    let server = Server::with(&[
        ("TRACECAST_SOURCES__PROD__URL", &url),
        ("TRACECAST_SOURCES__PROD__BEARER_TOKEN", "007"),
        ("TRACECAST_SOURCES__PROD__HEADERS__X-SCOPE-ORGID", "team"),
    ]);
    let (heads, first) = std::sync::mpsc::channel();
    let location = elsewhere.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in source.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            _ = heads.send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>());
            _ = write!(
                stream,
                "HTTP/1.1 307 Moved\r\nLocation: http://{location}/\r\nConnection: close\r\n\r\n"
            );
            _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });

    server.put("/traces/web/feed", json!({"source": "prod", "query": "up"})).expect(200);
    let head = first.recv().unwrap();
    for line in
        ["POST /prefix/api/v1/query_range HTTP/1.1", "authorization: Bearer 007", "x-scope-orgid: team"]
    {
        assert!(head.iter().any(|sent| sent == line), "{line} is not in {head:?}");
    }
    let error = eventually("a poll fails", || {
        server.get("/traces/web/feed").body["error"].as_str().map(String::from)
    });
    assert_eq!(error, "the source \"prod\" cannot be read: it answered 307 Temporary Redirect");
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}
