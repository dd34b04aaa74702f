//! Weeks of operation in seconds: the service runs in this process on a driven clock, and a real Prometheus
//! computes the load from the time.

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tracecast::app::App;
use tracecast::config::Config;
use tracecast::service::clock::Clock;
use tracecast::trace::time::{DAY, HOUR, Time};

use super::prometheus::Prometheus;
use crate::server::{Client, T0, eventually};

const SHIFT: i64 = T0 + 8 * DAY;
/// A six-hour cycle begins here. It stops for a lull, so that a model of the lull knows nothing of it.
const CYCLE: i64 = T0 + 13 * DAY;
const LULL: (i64, i64) = (T0 + 30 * DAY, T0 + 44 * DAY);

struct World {
    api: Client,
    app: Option<App>,
    runtime: Runtime,
    clock: watch::Sender<i64>,
    config: Config,
}

impl World {
    fn start(&mut self) {
        let clock = Clock::Driven(self.clock.subscribe());
        let app = self.runtime.block_on(App::serve_by(clock, self.config.clone())).unwrap();
        self.api.url = app.url.clone().unwrap();
        self.app = Some(app);
    }

    fn stop(&mut self) {
        self.app.take().into_iter().for_each(|app| self.runtime.block_on(app.shut_down()));
    }

    fn feed_is(&self, state: &str) {
        eventually(state, || {
            self.clock.send_modify(|_| ());
            (self.api.get("/traces/web/feed").body["state"] == state).then_some(())
        });
    }

    /// Lets time pass in strides, with the autoscaler calling after each.
    fn live_until(&self, end: i64, stride: i64) {
        while *self.clock.borrow() < end {
            self.clock.send_modify(|now| *now += stride);
            self.feed_is("following");
            self.api.get("/scalers/web").expect(200);
            self.clock.send_modify(|_| ());
            for job in self.api.get("/jobs?limit=1").expect(200)["jobs"].as_array().unwrap() {
                self.api.job_in(job, &["succeeded"]);
            }
        }
    }

    /// The result of the first retraining for some reason.
    fn retraining(&self, trigger: &str) -> Value {
        eventually(trigger, || {
            let jobs = self.api.get("/jobs?kind=retraining").expect(200)["jobs"].take();
            let mut results = jobs
                .as_array()
                .unwrap()
                .iter()
                .rev()
                .map(|job| self.api.job_in(job, &["succeeded"])["result"].take());
            results.find(|result| result["trigger"] == trigger)
        })
    }

    fn uploads(&self) -> i64 {
        let folder = self.config.data_dir.as_ref().unwrap().join("postgres");
        self.runtime.block_on(async {
            let url = format!("postgres:///postgres?user=tracecast&host={}", folder.display());
            let pool = sqlx::PgPool::connect(&url).await.unwrap();
            sqlx::query_scalar("SELECT count(*) FROM uploads").fetch_one(&pool).await.unwrap()
        })
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.stop();
    }
}

#[test]
fn weeks_pass_with_a_level_shift_a_worse_candidate_and_an_outage() {
    let (mut prometheus, folder) = (Prometheus::new(), TempDir::new().unwrap());
    prometheus.start(json!({}));
    let config = json!({
        "listen": "127.0.0.1:0",
        "data_dir": folder.path().join("data"),
        "weights_dir": "/nonexistent",
        "sources": {"prod": {"url": prometheus.client.url}},
    });
    let mut world = World {
        api: Client { url: String::new() },
        app: None,
        runtime: Runtime::new().unwrap(),
        clock: watch::Sender::new(T0 + 60),
        config: serde_json::from_value(config).unwrap(),
    };
    world.start();

    let query = format!(
        "100 + 5 * sin((time() / 3600) ^ 2) + 200 * (time() >= bool {SHIFT})
         + 40 * sin(time() * pi() / 10800) * ((time() >= bool {CYCLE}) - (time() >= bool {}) + (time() >= bool {}))",
        LULL.0, LULL.1
    )
    .replace("time()", "vector(time())");
    let feed = json!({"source": "prod", "query": query, "step": "1h", "retention": "14d"});
    world.api.put("/traces/web/feed", feed).expect(200);
    world.feed_is("following");
    world.api.work("/models", json!({"name": "web", "trace": "web", "method": "linear", "horizon": 6}));
    world.api.put("/scalers/web", json!({"model": "web", "lead": "2h"})).expect(200);
    let scaler = |world: &World| world.api.get("/scalers/web");
    let forecast = |world: &World| scaler(world).expect(200)["forecast"].as_f64().unwrap();

    world.api.put("/scalers/web/override", json!({"value": 1, "for": "1d"})).expect(200);
    world.live_until(SHIFT - DAY, DAY);
    assert!((100.0..110.0).contains(&scaler(&world).expect(200)["value"].as_f64().unwrap()));
    assert_eq!(world.retraining("schedule")["against"], 1);

    world.live_until(SHIFT + 4 * DAY, 2 * HOUR);
    let drift = world.retraining("lost_coverage");
    assert_eq!(drift["promoted"], true, "{drift}");
    world.live_until(LULL.0 - 2 * DAY, DAY);
    world.api.put("/models/web/upkeep", json!({"enabled": false})).expect(200);
    world.live_until(LULL.0 - DAY, DAY);
    world.api.work("/models/web/retrain", json!({}));
    let version = scaler(&world).expect(200)["version"].take();
    assert!((330.0..350.0).contains(&forecast(&world)), "{}", forecast(&world));

    world.live_until(LULL.1 + DAY, DAY);
    let worse = world.api.work("/models/web/retrain", json!({}));
    assert_eq!(
        (&worse["promoted"], &scaler(&world).expect(200)["version"]),
        (&json!(false), &version),
        "{worse}"
    );
    let exclude = json!([{"from": LULL.1, "to": LULL.1 + 12 * HOUR}]);
    world.api.put("/models/web/upkeep", json!({"enabled": false, "exclude": exclude})).expect(200);
    let fewer = world.api.work("/models/web/retrain", json!({}));
    assert!(fewer["points"].as_u64() < worse["points"].as_u64(), "{fewer}");

    prometheus.stop();
    world.clock.send_modify(|now| *now += 3 * HOUR);
    world.feed_is("failing");
    scaler(&world).expect(200);
    world.clock.send_modify(|now| *now += 5 * HOUR);
    scaler(&world).refused(503, "stale_data", "max_age");
    prometheus.start(json!({}));
    world.live_until(LULL.1 + 2 * DAY, DAY);
    assert!((290.0..310.0).contains(&forecast(&world)), "{}", forecast(&world));

    // Over a hundred uploads were made. The outage left no hole, what is past the retention has gone, and compaction changed nothing else.
    let series = world.api.get("/traces/web/series").expect(200);
    let (now, values) = (*world.clock.borrow(), series["values"].as_array().unwrap());
    assert_eq!(series["start"], Time(now - 60 + HOUR - 14 * DAY).to_string());
    assert!(values.len() == 14 * 24 && values.iter().all(Value::is_number));
    assert!(world.uploads() < 64, "{}", world.uploads());
    world.stop();
    world.start();
    assert_eq!(world.api.get("/traces/web/series").expect(200), series);
}
