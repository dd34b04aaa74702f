use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Process, Server, eventually, tracecast};

#[test]
fn tls_serves_both_protocols_and_the_log_has_ids_but_no_secrets() {
    let folder = TempDir::new().unwrap();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate \
                   -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(&folder).output().unwrap();
    assert!(made.status.success());
    let settings = [
        ("TOKEN", "hunter2"),
        ("TLS_CERTIFICATE", "certificate"),
        ("TLS_KEY", "key"),
        ("LOG_FORMAT", "json"),
        ("LOG", "debug"),
    ];
    let mut command = tracecast();
    command.args(["serve", "--listen", "127.0.0.1:0", "--data-dir", "data"]).current_dir(&folder);
    command.envs(settings.map(|(name, value)| (format!("TRACECAST_{name}"), value)));
    let (mut process, url) =
        Process::start(command.stderr(std::fs::File::create(folder.path().join("log")).unwrap()));

    let curl = |url: &str, protocol| {
        let arguments =
            ["--noproxy", "*", "--cacert", "certificate", "--include", "--oauth2-bearer", "hunter2"];
        let mut curl = Command::new("curl");
        curl.args(arguments)
            .args([protocol, "--header", "x-request-id: mine-1"])
            .arg(format!("{url}/traces/a?t=hunter2"));
        String::from_utf8_lossy(&curl.current_dir(&folder).output().unwrap().stdout).into_owned()
    };
    assert!(
        curl(&url, "--http1.1").starts_with("HTTP/1.1 404")
            && curl(&url, "--http2").starts_with("HTTP/2 404")
    );
    assert!(curl(&url, "--http2").contains("x-request-id: mine-1"));
    assert!(!curl(&url.replace("https", "http"), "--http1.1").contains("HTTP"));

    assert!(process.stop(Signal::SIGTERM).success());
    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["request_id"] == "mine-1" && line["status"] == 404), "{log}");
    assert!(!log.contains("hunter2"));
}

#[test]
fn stalled_clients_are_dropped_and_a_request_under_way_outlasts_sigterm() {
    let mut server = Server::with(&[("TRACECAST_TIMEOUT_SECONDS", "2")]);
    let address = server.url.trim_start_matches("http://").to_owned();
    let begin = |bytes: &str| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    };
    let answered = "GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\nGET /he";
    for mut stream in ["", "PRI", "GET /health/live HTTP/1.1\r\nHo", answered].map(begin) {
        stream.read_to_end(&mut Vec::new()).expect("the server should have closed it");
    }

    let body = "timestamp,value\n1700000000,1\n";
    let head = "POST /traces?name=a HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length:";
    let mut upload = begin(&format!("{head} {}\r\n\r\n", body.len()));
    upload.read_exact(&mut [0; 12]).unwrap();
    server.process.signal(Signal::SIGTERM);
    eventually("it stops listening", || TcpStream::connect(&address).err());
    upload.write_all(body.as_bytes()).unwrap();
    let mut reply = String::new();
    upload.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("201 Created") && server.restart(Signal::SIGTERM).success(), "{reply}");
    server.get("/traces/a").expect(200);
}

#[test]
fn alert_rules_are_valid_and_name_only_metrics_that_the_code_exports() {
    let checked = Command::new("promtool").args(["check", "rules", "config/alerts.yaml"]).output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    for rest in include_str!("../../../config/alerts.yaml").split("tracecast_").skip(1) {
        let name = rest
            .split(|c: char| c != '_' && !c.is_ascii_alphanumeric())
            .next()
            .unwrap()
            .trim_end_matches("_total");
        assert!(include_str!("../../../src/service/telemetry.rs").contains(&format!("\"{name}\"")), "{name}");
    }
}
