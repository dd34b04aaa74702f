use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::server::{Process, Server, eventually, generate};

/// A server with no workers and a short lease, and a queued training job.
fn queued() -> (Server, Value) {
    let server = Server::with(&[("TRACECAST_WORKERS", "0")]);
    server.send("/traces?name=log", generate("jobs", 10, 8)).expect(201);
    let reply =
        server.post("/models", json!({"name": "m", "trace": "log", "method": "micrast", "batches": 240}));
    assert_eq!(reply.headers["location"], "/jobs/1");
    let job = reply.expect(202);
    assert_eq!(job["state"], "queued");
    (server, job)
}

fn worker(server: &Server) -> Process {
    server.join("worker", &[("TRACECAST_JOB_LEASE_SECONDS", "1"), ("TRACECAST_JOB_ATTEMPTS", "2")]).0
}

fn running(server: &Server, job: &Value, attempt: u64) {
    eventually("the attempt starts", || {
        (server.job_in(job, &["running"])["attempts"] == attempt).then_some(())
    });
}

#[test]
fn killed_worker_s_job_is_finished_by_another() {
    let (server, job) = queued();
    let mut first = worker(&server);
    running(&server, &job, 1);
    first.stop(Signal::SIGKILL);
    let _second = worker(&server);
    let done = server.job_in(&job, &["succeeded", "failed"]);
    assert_eq!(
        (&done["attempts"], &done["result"]["version"], &done["progress"]["fraction"]),
        (&json!(2), &json!(1), &json!(1.0))
    );
    assert_eq!(server.predict(json!({"model": "m"}))["version"], 1);
    server.send("/jobs/1/cancel", "").refused(409, "already_finished", "finished");
}

#[test]
fn job_that_keeps_losing_its_worker_fails_but_a_clean_stop_does_not_count() {
    let (server, job) = queued();
    for (attempt, signal) in [(1, Signal::SIGTERM), (2, Signal::SIGKILL), (3, Signal::SIGKILL)] {
        let mut worker = worker(&server);
        running(&server, &job, attempt);
        assert_eq!(worker.stop(signal).success(), signal == Signal::SIGTERM);
    }
    let _last = worker(&server);
    let failed = server.job_in(&job, &["succeeded", "failed"]);
    assert_eq!((&failed["error"]["code"], &failed["attempts"]), (&json!("interrupted"), &json!(3)));
    server.get("/models/m").expect(404);
}

#[test]
fn worker_paused_past_its_lease_cannot_publish() {
    let (server, job) = queued();
    let mut paused = worker(&server);
    running(&server, &job, 1);
    paused.signal(Signal::SIGSTOP);
    let _second = worker(&server);
    server.job_in(&job, &["succeeded"]);
    paused.signal(Signal::SIGCONT);
    paused.stop(Signal::SIGTERM);
    assert_eq!(server.get("/models/m").expect(200)["version"], 1);
    assert_eq!(server.get("/jobs/1").expect(200)["state"], "succeeded");
}

#[test]
fn cancelled_job_stops_and_publishes_nothing() {
    let (server, job) = queued();
    let _worker = worker(&server);
    let progress = || server.get("/jobs/1").expect(200)["progress"]["fraction"].as_f64();
    eventually("there is progress", || progress().filter(|fraction| *fraction > 0.0));
    assert_eq!(server.send("/jobs/1/cancel", "").expect(200)["state"], "cancelled");
    let next = server.work("/models", json!({"name": "m", "trace": "log", "method": "naive"}));
    assert_eq!(next["version"], 1);
    server.job_in(&job, &["cancelled"]);

    let page = server.get("/jobs?limit=1").expect(200);
    assert_eq!((&page["jobs"][0]["id"], &page["next"]), (&json!(2), &json!(2)));
    let page = server.get("/jobs?before=2&state=cancelled&kind=training&model=m").expect(200);
    assert_eq!((&page["jobs"][0]["id"], &page["next"]), (&json!(1), &Value::Null));
}
