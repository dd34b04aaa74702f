use nix::sys::signal::Signal;
use prost::encoding::{bytes, double, int64, string};
use serde_json::{Value, json};
use tracecast::trace::time::Time;

use crate::server::{Reply, Server};

const STALE: f64 = f64::from_bits(0x7ff0_0000_0000_0002);

/// A write, encoded from the specification's field numbers. Times are in seconds.
fn write(server: &Server, trace: &str, series: &[(&str, &[(i64, f64)])]) -> Reply {
    let mut request = Vec::new();
    for (name, samples) in series {
        let (mut one, mut label) = (Vec::new(), Vec::new());
        string::encode(1, &"__name__".to_owned(), &mut label);
        string::encode(2, &name.to_string(), &mut label);
        bytes::encode(1, &label, &mut one);
        for (time, value) in *samples {
            let mut sample = Vec::new();
            double::encode(1, value, &mut sample);
            int64::encode(2, &time.saturating_mul(1000), &mut sample);
            bytes::encode(2, &sample, &mut one);
        }
        bytes::encode(1, &one, &mut request);
    }
    // Metadata, which says that something is a counter.
    bytes::encode(3, &vec![8, 1], &mut request);
    let body = snap::raw::Encoder::new().compress_vec(&request).unwrap();
    server.call("POST", &format!("/traces/{trace}/write"), &[("content-encoding", "snappy")], &body)
}

#[test]
fn remote_write_takes_what_it_can_and_tells_the_sender_whether_to_retry() {
    let mut server = Server::with(&[("TRACECAST_MAX_LIVE_SERIES", "2")]);
    let t = Time::now().0 / 60 * 60 - 600;
    let values = |server: &Server, trace: &str, series: &str| -> Value {
        let path = format!("/traces/{trace}/series?series={series}&step=60&from={t}&to={}", t + 360);
        server.get(&path).expect(200)["values"].take()
    };

    write(&server, "w", &[]).expect(204);
    server.get("/traces/w").expect(404);
    let two = [("content-type", "application/x-protobuf;proto=io.prometheus.write.v2.Request")];
    server.call("POST", "/traces/w/write", &two, b"\0").refused(415, "unsupported_media_type", "1.0");
    server.send("/traces/w/write", "timestamp,value").refused(400, "malformed_request", "Snappy");
    server.send("/traces/w/write", b"\xff\xff\xff\xff\x0f").refused(
        400,
        "malformed_request",
        "max_request_mb",
    );

    write(&server, "w", &[("a", &[(t + 120, 3.0), (t, 1.0), (i64::MAX, 9.0), (i64::MIN, 9.0)])]).expect(204);
    write(&server, "w", &[("a", &[(t + 60, 2.0), (t + 180, f64::INFINITY)]), ("b", &[(t + 300, 5.0)])])
        .expect(204);
    let crowded: [(_, &[_]); 2] = [("c", &[(t + 240, 7.0)]), ("a", &[(t + 240, 4.0)])];
    write(&server, "w", &[("a", &[(t + 200, 3.5)])]).expect(204);
    write(&server, "w", &crowded).refused(400, "too_many_series", "max_live_series");
    write(&server, "w", &[("a", &[(t + 300, STALE)])]).expect(204);
    write(&server, "w", &[("c", &[(t + 360, 7.0)])]).expect(204);
    assert_eq!(values(&server, "w", "a"), json!([1.0, 2.0, 3.0, 3.5, 4.0, null]));
    let feed = server.get("/traces/w/feed").expect(200);
    assert_eq!(
        json!([feed["series"], feed["missing"], feed["untimely"], feed["over_cap"]]),
        json!([3, 2, 2, 1])
    );

    server.put("/traces/total/feed", json!({"counter": true})).expect(200);
    write(
        &server,
        "total",
        &[("n", &[(t + 120, 1120.0), (t + 180, 30.0), (t + 240, STALE), (t + 300, 900.0)])],
    )
    .expect(204);
    write(&server, "total", &[("n", &[(t - 60, 640.0), (t, 700.0), (t + 60, 1000.0)])]).expect(204);
    let rates = json!([1.0, 5.0, 2.0, 0.5, null, null]);
    assert_eq!(values(&server, "total", "n"), rates);
    server.restart(Signal::SIGKILL);
    assert_eq!(values(&server, "total", "n"), rates);

    server.send("/traces?name=old", "timestamp,value\n1500000000,1\n1500000060,2\n").expect(201);
    write(&server, "old", &[("a", &[(t, 1.0)])]).refused(400, "malformed_request", "not live");
    server.put("/traces/old/feed", json!({})).refused(422, "invalid_field", "`retention`");
    assert_eq!(server.get("/traces/old").expect(200)["records"], 2);
}
