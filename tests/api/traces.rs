use std::io::Write;

use serde_json::{Value, json};

use crate::server::{JOB_HEADER, Server, T0, generate};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn values(server: &Server, trace: &str, query: &str) -> Value {
    server.get(&format!("/traces/{trace}/series?{query}")).expect(200)["values"].clone()
}

#[test]
fn swf_log_gives_its_report_and_all_three_targets() {
    let server = Server::start();
    let log = format!(
        "; Version: 2.2\n; UnixStartTime: {T0}\n; TimeZoneString: Asia/Tokyo\n\
         1 0 1800 3600 2 -1 -1 4 7200 -1 1 7 1 -1 1 -1 -1 -1\n\
         2 3600 -1 1800 8 -1 -1 -1 -1 -1 0 8 1 -1 1 -1 -1 -1\n\
         3 -1 0 10 1 -1 -1 1 -1 -1 1 8 1 -1 1 -1 -1 -1\n\
         4 7200 5 -1 -1 -1 -1 16 -1 -1 5 8 1 -1 1 -1 -1 -1\n"
    );
    let report = server.send(&format!("/traces?name=log&as_of={}", T0 + 3 * 3600), gzip(&log)).expect(201);
    let expected = json!({"kind": "jobs", "format": "swf", "records": 3, "rejected": 1, "series": 1, "timezone": "Asia/Tokyo",
        "problems": [{"line": 6, "reason": "the submit time is unknown"}],
        "start": "2024-01-01T00:00:00Z", "end": "2024-01-01T02:00:00Z", "as_of": "2024-01-01T03:00:00Z"});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&report[field], value, "{field}");
    }
    assert_eq!(server.get("/traces/log").expect(200), report);
    assert_eq!(values(&server, "log", ""), json!([4.0, 6.0, 0.0]));
    assert_eq!(values(&server, "log", "target=usage&step=1h"), json!([2.0, 6.0, 0.0]));
    assert_eq!(values(&server, "log", "target=arrivals&step=3600"), json!([4.0, 8.0, 16.0]));
    assert_eq!(
        values(&server, "log", &format!("from={}&to={}", T0 + 3600, T0 + 4 * 3600)),
        json!([6.0, 0.0, null])
    );
    server.get("/traces/log/series?target=load").refused(422, "invalid_field", "\"demand\"");
    server.get("/traces/log/series?step=1&from=0").refused(422, "invalid_field", "larger `step`");
    server.send("/traces?name=log", &log).refused(409, "name_taken", "/traces/log/records");
    server.delete("/traces/log").expect(204);
    server.get("/traces/log").expect(404);
}

#[test]
fn appends_move_as_of_forward_and_leave_uncovered_time_missing() {
    let server = Server::start();
    let hour = |hours: i64| T0 + hours * 3600;
    let append = |query: String, rows: String| {
        server.send(&format!("/traces/log/records?{query}"), format!("{JOB_HEADER}\n{rows}"))
    };
    let running = format!("1,{T0},{T0},,4,,ann,q");
    server
        .send(&format!("/traces?name=log&as_of={}", hour(1)), format!("{JOB_HEADER}\n{running}"))
        .expect(201);
    assert_eq!(
        append(format!("as_of={}", hour(2)), String::new()).expect(200)["as_of"],
        "2024-01-01T02:00:00Z"
    );
    assert_eq!(values(&server, "log", ""), json!([4.0, 4.0]));

    append(format!("since={}&as_of={}", hour(3), hour(5)), format!("1,{T0},{T0},{},4,,ann,q", hour(4)))
        .expect(200);
    let late = append(format!("as_of={}", hour(1)), running).expect(200);
    assert_eq!((&late["as_of"], &late["total_records"]), (&json!("2024-01-01T05:00:00Z"), &json!(1)));
    assert_eq!(values(&server, "log", ""), json!([4.0, 4.0, null, 4.0, 0.0]));

    append("as_of=9000-01-01T00:00:00Z".into(), String::new()).refused(422, "invalid_field", "as_of");
    append("as_of=2999-01-01T00:00:00Z".into(), String::new()).refused(422, "invalid_field", "future");
    server.send("/traces/log/records", "timestamp,value\n1,1\n").refused(422, "invalid_file", "job log");
}

#[test]
fn metrics_are_averaged_in_complete_steps_and_gaps_stay_missing() {
    let server = Server::start();
    let rows = [(0, "1"), (60, "3"), (120, "5"), (180, ""), (360, "2 kB"), (420, "4000"), (480, "9")];
    let rows: String = rows.iter().map(|(offset, value)| format!("{},{value}\n", T0 + offset)).collect();
    let report =
        server.send("/traces?name=web&series=a%22%3Cb%3E", format!("timestamp,value\n{rows}")).expect(201);
    assert_eq!((&report["records"], &report["as_of"]), (&json!(7), &json!("2024-01-01T00:09:00Z")));
    assert_eq!(values(&server, "web", "step=2m&series=a%22%3Cb%3E"), json!([2.0, 5.0, null, 3000.0]));

    let part = |name: &str| {
        format!(
            "--x\r\nContent-Disposition: form-data; name=\"f\"; filename=\"{name}\"\r\n\r\ntimestamp,value\n{T0},7\n\r\n"
        )
    };
    let form = format!("{}{}--x--\r\n", part("vm.1.csv"), part("vm.2.csv"));
    let headers = [("content-type", "multipart/form-data; boundary=x")];
    assert_eq!(
        server.call("POST", "/traces/web/records", &headers, form.as_bytes()).expect(200)["series"],
        3
    );
    assert_eq!(values(&server, "web", "series=vm.2")[0], 7.0);
    server.get("/traces/web/series").refused(422, "invalid_field", "\"vm.1\"");
    server.send("/traces/web/records", format!("timestamp,value\n{T0},1")).refused(
        422,
        "invalid_file",
        "`series`",
    );
}

#[test]
fn bad_upload_is_refused_with_its_cause_and_stores_nothing() {
    let server = Server::with(&[("TRACECAST_MAX_UPLOAD_MB", "1")]);
    let log = generate("jobs", 7, 8);
    let zipped = gzip(&log);
    let cases: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (&zipped[..zipped.len() / 2], "cut off"),
        (&log.as_bytes()[..log.len() - 30], "cut off"),
        (b"name,colour\na,b\n", "`submit`"),
        (b"submit,processors\nsoon,1\nlater,2\n1700000000,3\n", "line 2"),
        (JOB_HEADER.as_bytes(), "no rows"),
    ];
    for (file, words) in cases {
        server.send("/traces?name=bad", file).refused(422, "invalid_file", words);
    }
    let huge = format!("timestamp,value\n{}", "1700000000,1\n".repeat(200_000));
    server.send("/traces?name=bad", gzip(&huge)).refused(413, "too_large", "max_upload_mb");
    server.send("/traces?name=bad", &huge).refused(413, "too_large", "max_upload_mb");
    assert_eq!(server.get("/traces").expect(200), json!({"traces": []}));
}

#[test]
fn concurrent_appends_through_two_servers_are_all_kept() {
    let first = Server::start();
    let second = Server::with(&[("DATABASE_URL", &first.database_url())]);
    first.send("/traces?name=web", format!("timestamp,value\n{T0},0\n")).expect(201);
    std::thread::scope(|scope| {
        for minute in 1..20 {
            let server = if minute % 2 == 0 { &first } else { &second };
            scope.spawn(move || {
                let path = format!("/traces/web/records?as_of={}", T0 + 1200);
                server.send(&path, format!("timestamp,value\n{},{minute}\n", T0 + 60 * minute)).expect(200)
            });
        }
    });
    for server in [&first, &second] {
        assert_eq!(values(server, "web", "step=60"), json!((0..20).map(f64::from).collect::<Vec<_>>()));
    }
}
