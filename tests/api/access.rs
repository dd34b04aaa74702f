use crate::server::{Server, tracecast};

fn failure(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn address_beyond_loopback_is_refused_without_a_token() {
    let folder = tempfile::TempDir::new().unwrap();
    let refusal =
        failure(tracecast().args(["serve", "--listen", "0.0.0.0:0", "--data-dir"]).arg(folder.path()));
    assert!(refusal.contains("TRACECAST_TOKEN"));
}

#[test]
fn unknown_or_bad_setting_is_named() {
    assert!(failure(tracecast().arg("serve").env("TRACECAST_WROKERS", "1")).contains("wrokers"));
    assert!(failure(tracecast().arg("serve").env("TRACECAST_WORKERS", "many")).contains("workers"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "prot = 80").unwrap();
    assert!(failure(tracecast().args(["serve", "--config"]).arg(file.path())).contains("prot"));
    for line in ["token = hunter2", "sources = 'hunter2'"] {
        std::fs::write(&file, line).unwrap();
        let refusal = failure(tracecast().args(["serve", "--config"]).arg(file.path()));
        assert!(refusal.contains("bad setting") && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "token = 'from-file'\nmax_request_mb = 1").unwrap();
    let config = ("TRACECAST_CONFIG", file.path().to_str().unwrap());
    let server = Server::with(&[config, ("TRACECAST_TOKEN", "007"), ("TRACECAST_LISTEN", "127.0.0.2:0")]);
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let with = |token: &str, body: &[u8]| {
        server.call("POST", "/predict", &[("authorization", &format!("Bearer {token}"))], body)
    };
    with("from-file", b"{}").refused(401, "unauthorized", "Bearer");
    with("007", &vec![b' '; (1 << 20) + 1]).refused(413, "too_large", "max_request_mb");
}

#[test]
fn without_a_token_another_site_s_page_is_refused() {
    let server = Server::start();
    let upload =
        |headers: &[(&str, &str)]| server.call("POST", "/traces?name=a", headers, b"timestamp,value\n1,1\n");
    upload(&[("host", "rebound.example:8080")]).refused(403, "forbidden", "Host");
    upload(&[("host", "127.0.0.1.rebound.example")]).refused(403, "forbidden", "Host");
    for origin in ["https://other.example", "null", "http://127.0.0.1:1"] {
        upload(&[("origin", origin)]).refused(403, "forbidden", "Origin");
    }
    upload(&[("sec-fetch-site", "cross-site")]).refused(403, "forbidden", "Origin");
    upload(&[("origin", &server.url), ("sec-fetch-site", "same-origin")]).expect(201);
    for host in ["localhost:8080", "[::1]:8080"] {
        server.call("GET", "/traces", &[("host", host)], b"").expect(200);
    }
}

#[test]
fn upload_past_the_limit_is_shed_and_a_silent_one_is_dropped() {
    use std::io::{Read, Write};
    let server = Server::with(&[("TRACECAST_MAX_UPLOADS", "1"), ("TRACECAST_TIMEOUT_SECONDS", "2")]);
    let mut silent = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = "POST /traces?name=a HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nConnection: close\r\nContent-Length: 99\r\n\r\n";
    silent.write_all(head.as_bytes()).unwrap();
    silent.read_exact(&mut [0; 12]).unwrap();
    server.send("/traces?name=b", "timestamp,value\n1,1\n").refused(503, "overloaded", "try again");
    server.get("/health/live").expect(200);
    let mut reply = String::new();
    silent.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("cut off"), "{reply}");
    server.get("/traces/a").expect(404);
}
