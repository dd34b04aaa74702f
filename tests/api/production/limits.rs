use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::Compression;
use flate2::write::GzEncoder;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;

use crate::server::{Server, T0, eventually};

const MEMORY_CAP: u64 = 1 << 30;

/// A gzip file of a header, and then a block many times.
fn bomb(header: &str, block: &str, times: usize) -> Vec<u8> {
    let member = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    [member(header), member(block).repeat(times)].concat()
}

#[test]
fn each_limit_gives_a_refusal_under_a_memory_cap() {
    let limits = [("MAX_UPLOAD_MB", "8"), ("MAX_QUEUED_JOBS", "2"), ("MAX_REQUESTS", "2"), ("WORKERS", "0")];
    let limits = limits.map(|(name, value)| (format!("TRACECAST_{name}"), value));
    // The cap counts what is reserved, and the allocator would reserve a gigabyte at once.
    let mut variables = vec![("MIMALLOC_ARENA_RESERVE", "32MiB")];
    variables.extend(limits.iter().map(|(name, value)| (name.as_str(), *value)));
    let server = Server::with(&variables);
    let cap = Rlimit { current: Some(MEMORY_CAP), maximum: Some(MEMORY_CAP) };
    prlimit(Pid::from_raw(server.process.0.id() as i32), Resource::Data, cap).unwrap();

    let upload = |file: Vec<u8>| server.send("/traces?name=refused", file);
    let (header, row) = ("timestamp,value\n", format!("{T0},1\n"));
    upload(bomb(header, &row.repeat(80_000), 2000)).refused(413, "too_large", "max_upload_mb");
    upload(bomb(header, &"9".repeat(1 << 20), 2000)).refused(413, "too_large", "line");
    let columns: String = (0..5000).map(|column| format!(",c{column}")).collect();
    upload(format!("timestamp{columns}\n{T0}{}\n", ",1".repeat(5000)).into()).refused(
        413,
        "too_large",
        "columns",
    );
    let series: String = (0..100_001).map(|series| format!("{T0},s{series},1\n")).collect();
    upload(format!("timestamp,series,value\n{series}").into()).refused(422, "invalid_file", "series");
    server.get("/traces/refused").expect(404);

    server.send("/traces?name=web", format!("{header}{row}{},2\n", T0 + 60)).expect(201);
    server.get("/traces/web/series?step=1&from=0").refused(422, "invalid_field", "limit");
    server.send("/predict", vec![b' '; (32 << 20) + 1]).refused(413, "too_large", "max_request_mb");
    let train = |horizon| server.post("/models", json!({"name": "web", "trace": "web", "horizon": horizon}));
    train(1 << 30).refused(422, "invalid_field", "horizon");
    assert_eq!([train(1).status, train(1).status], [202, 202]);
    train(1).refused(503, "overloaded", "waiting");

    server.put("/scalers/web", json!({"trace": "web", "on_stale": 3})).expect(200);
    let hold = |_| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let head =
            "POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n";
        stream.write_all(head.as_bytes()).unwrap();
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    };
    let held = [(); 2].map(hold);
    server.get("/traces").refused(503, "overloaded", "try again");
    server.get("/health/ready").expect(200);
    assert_eq!(server.get("/scalers/web").expect(200)["value"], 3.0);
    drop(held);
    eventually("requests are taken again", || (server.get("/traces").status == 200).then_some(()));
}

#[test]
fn request_that_outlasts_its_time_is_refused_and_gives_up_its_place() {
    let server = Server::with(&[("TRACECAST_MAX_REQUESTS", "1"), ("TRACECAST_TIMEOUT_SECONDS", "1")]);
    let mut stalled = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 9\r\n\r\n";
    stalled.write_all(head.as_bytes()).unwrap();
    let mut reply = String::new();
    stalled.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 503") && reply.contains("timed_out"), "{reply}");
    server.get("/traces").expect(200);
}
