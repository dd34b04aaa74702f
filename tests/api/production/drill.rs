//! Faults under load. `make drill` runs these at full length.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use nix::sys::signal::Signal;
use parking_lot::RwLock;
use rand::RngExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tracecast::ml::rng;

use crate::server::{Client, Reply, Server, T0, eventually, generate};

const PAUSE: Duration = Duration::from_millis(25);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Each sample's value is its number, and each batch follows the last.
fn batch(number: i64, size: i64) -> String {
    let rows = (number * size..(number + 1) * size).map(|index| format!("{},{index}\n", T0 + index));
    "timestamp,value\n".to_owned() + &rows.collect::<String>()
}

/// Every acknowledged batch is stored, and every other is stored whole or not at all.
fn assert_stored(client: &Client, acknowledged: &BTreeSet<i64>, size: i64) {
    let series = client.get("/traces/counts/series?step=1").expect(200);
    let values = series["values"].as_array().unwrap();
    assert!(values.len() as i64 >= (acknowledged.last().unwrap() + 1) * size);
    for (values, number) in values.chunks(size as usize).zip(0..) {
        let is_whole =
            values.iter().map(Value::as_f64).eq((0..size).map(|n| Some((number * size + n) as f64)));
        assert!(
            is_whole || !acknowledged.contains(&number) && values.iter().all(Value::is_null),
            "batch {number}"
        );
    }
}

#[test]
fn random_kills_lose_no_write_and_publish_each_version_once() {
    let (kills, mut rng) = (setting("DRILL_KILLS", 6), rng(setting("DRILL_SEED", 0), 0));
    // This one only keeps PostgreSQL running.
    let keeper = Server::with(&[("TRACECAST_WORKERS", "0")]);
    let settings = |workers| {
        [
            ("TRACECAST_WORKERS", workers),
            ("TRACECAST_JOB_LEASE_SECONDS", "1"),
            ("TRACECAST_JOB_ATTEMPTS", "1000"),
        ]
    };
    let wait_for_postgres = || {
        eventually("PostgreSQL is back", || {
            keeper.postgres_id().filter(|_| keeper.get("/traces").status == 200)
        });
    };
    let ((mut api, client), mut worker) =
        (keeper.join("serve", &settings("0")), keeper.join("worker", &settings("2")).0);
    client.send("/traces?name=counts", batch(0, 10)).expect(201);
    client.learn("web", &generate("metrics", 1, 1), json!({"target": "cpu", "method": "ar"}));

    let (client, done) = (RwLock::new(client), AtomicBool::new(false));
    // Holding the lock would hold up a kill, so a call takes a copy of the address.
    let call = |path: &str, body: String| -> Option<Reply> {
        let url = client.read().url.clone();
        let reply = Client { url }.try_call("POST", path, &[], body.as_bytes()).ok()?;
        assert!([200, 202, 503].contains(&reply.status), "{reply:?}");
        Some(reply)
    };
    let rounds = || (1..).take_while(|_| !done.load(Relaxed)).inspect(|_| sleep(PAUSE));
    let (batches, jobs, forecasts) = scope(|scope| {
        let uploads = scope.spawn(|| {
            let is_stored = |&number: &i64| {
                call("/traces/counts/records", batch(number, 10)).is_some_and(|reply| reply.status == 200)
            };
            rounds().filter(is_stored).collect::<BTreeSet<_>>()
        });
        let trainings = scope.spawn(|| {
            // A long drill also has models with weights.
            let method = |round| if round % 800 == 401 { "rnn" } else { "ar" };
            let spec = |round| json!({"name": "web", "trace": "web", "target": "cpu", "horizon": 2, "method": method(round)});
            let ask = |round| call("/models", spec(round).to_string()).filter(|reply| reply.status == 202);
            rounds().step_by(20).filter_map(ask).map(|reply| reply.body).collect::<Vec<_>>()
        });
        let predictions = scope.spawn(|| {
            let replies = rounds().filter_map(|_| call("/predict", json!({"model": "web"}).to_string()));
            replies.inspect(|reply| assert_eq!(reply.status, 200)).count()
        });
        // The threads must end even if a restart fails, or the failure would be a hang.
        let killing = std::panic::AssertUnwindSafe(|| {
            for turn in 0..kills {
                sleep(Duration::from_millis(rng.random_range(100..900)));
                match if turn < 3 { turn } else { rng.random_range(0..3) } {
                    0 => {
                        api.stop(Signal::SIGKILL);
                        (api, *client.write()) = keeper.join("serve", &settings("0"));
                    }
                    1 => {
                        worker.stop(Signal::SIGKILL);
                        worker = keeper.join("worker", &settings("2")).0;
                    }
                    _ => {
                        let killed = keeper.kill_postgres();
                        eventually("it is gone", || (keeper.postgres_id() != killed).then_some(()));
                        wait_for_postgres();
                    }
                }
            }
        });
        let outcome = std::panic::catch_unwind(killing);
        done.store(true, Relaxed);
        outcome.unwrap();
        (uploads.join().unwrap(), trainings.join().unwrap(), predictions.join().unwrap())
    });

    // A new process reads only what is in the database.
    let (_process, fresh) = keeper.join("serve", &settings("0"));
    assert_stored(&fresh, &batches, 10);
    let list = |state| {
        fresh.get(&format!("/jobs?state={state}&limit=1000")).expect(200)["jobs"].as_array().unwrap().clone()
    };
    eventually("no job is left", || {
        ["queued", "running", "queued"].into_iter().all(|state| list(state).is_empty()).then_some(())
    });
    let succeeded = list("succeeded");
    assert!(
        list("failed").is_empty()
            && jobs.iter().all(|job| succeeded.iter().any(|done| done["id"] == job["id"]))
    );
    let versions = fresh.get("/models/web/versions").expect(200)["versions"].as_array().unwrap().len();
    assert_eq!(versions, succeeded.len());
    for version in 1..=versions {
        fresh.send(&format!("/models/web/versions/{version}/activate"), "").expect(200);
        assert_eq!(fresh.predict(json!({"model": "web"}))["version"], version);
    }
    let retried = succeeded.iter().filter(|job| job["attempts"] != 1).count();
    println!(
        "{kills} kills: {} appends, {versions} versions ({retried} retried), {forecasts} forecasts",
        batches.len()
    );
    assert!(!jobs.is_empty() && forecasts > 0);
}

#[test]
#[ignore = "needs the small volume that `make drill` mounts"]
fn full_volume_refuses_writes_keeps_forecasting_and_recovers() {
    const SIZE: i64 = 2000;
    let volume = std::env::var("DRILL_VOLUME").unwrap();
    let room = nix::sys::statvfs::statvfs(volume.as_str()).unwrap();
    assert!(room.blocks() * room.fragment_size() <= 256 << 20, "{volume} is too large to be the drill's own");
    let mut server = Server::inside(TempDir::new_in(&volume).unwrap(), &[]);
    server.send("/traces?name=counts", batch(0, SIZE)).expect(201);
    let spec = json!({"name": "web", "trace": "web", "target": "cpu", "method": "ar"});
    server.learn("web", &generate("metrics", 1, 1), spec.clone());
    let forecast = server.predict(json!({"model": "web"}));

    let mut ballast = tempfile::tempfile_in(&volume).unwrap();
    while ballast.write_all(&[1; 1 << 16]).is_ok() {}
    ballast.set_len(ballast.metadata().unwrap().len() - (200 << 10)).unwrap();
    let append = |number| server.send("/traces/counts/records", batch(number, SIZE)).status;
    let statuses: Vec<_> = (1..100).map(|number| (number, append(number))).collect();
    assert!(statuses.iter().all(|(_, status)| [200, 503].contains(status)), "{statuses:?}");
    assert!(statuses[0].1 == 200 && statuses[98].1 == 503, "{statuses:?}");
    assert_eq!(server.predict(json!({"model": "web"})), forecast);

    drop(ballast);
    eventually("writes are taken again", || (append(100) == 200).then_some(()));
    assert_eq!(server.work("/models", spec)["version"], 2);
    server.restart(Signal::SIGKILL);
    let stored = statuses.iter().filter(|(_, status)| *status == 200).map(|(number, _)| *number);
    assert_stored(&server, &stored.chain([0, 100]).collect(), SIZE);
}
