use nix::sys::signal::Signal;
use serde_json::json;

use crate::server::{JOB_HEADER, Server, T0, eventually, generate, tracecast};

#[test]
fn same_forecast_comes_back_after_a_kill_and_after_a_clean_stop() {
    let mut server = Server::start();
    server.learn("log", &generate("jobs", 10, 8), json!({"batches": 80}));
    server
        .send(
            &format!("/traces/log/records?as_of={}", T0 + 7200),
            format!("{JOB_HEADER}\nx,{T0},{T0},,32,3600,u,q"),
        )
        .expect(200);
    let before = (server.predict(json!({"model": "log"})), server.get("/models/log").expect(200));
    assert_eq!(before.0["start"], "2024-01-01T02:00:00Z");
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        assert_eq!(server.restart(signal).success(), signal == Signal::SIGTERM);
        assert_eq!((server.predict(json!({"model": "log"})), server.get("/models/log").expect(200)), before);
    }
}

#[test]
fn killed_postgres_is_restarted_and_forecasts_never_stop() {
    let server = Server::start();
    server.learn("web", &generate("metrics", 1, 1), json!({"target": "cpu", "method": "naive"}));
    let before = server.predict(json!({"model": "web"}));
    let killed = server.kill_postgres().unwrap();
    eventually("the database is back", || {
        assert_eq!(server.predict(json!({"model": "web"})), before);
        let status = server.get("/traces/web").status;
        assert!([200, 503].contains(&status), "{status}");
        server.postgres_id().filter(|&pid| pid != killed && status == 200)
    });
}

#[test]
fn two_services_cannot_share_a_data_folder() {
    let server = Server::start();
    let second = tracecast()
        .args(["serve", "--listen", "127.0.0.1:0", "--data-dir"])
        .arg(server.data_dir())
        .output()
        .unwrap();
    assert!(
        !second.status.success() && String::from_utf8_lossy(&second.stderr).contains("another Tracecast")
    );
    assert_eq!(server.get("/health/ready").expect(200), json!({"status": "ok", "database": true}));
}
