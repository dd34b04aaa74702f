//! What the other series of a fleet say about one.

use rand::RngExt;
use serde_json::json;
use tracecast::forecast::fleet::Fleet;
use tracecast::forecast::history::History;
use tracecast::forecast::spec::Spec;
use tracecast::ml::rng;
use tracecast::trace::Trace;

use crate::fixtures::{T0, append, trace, train_briefly};

const STEPS: i64 = 600;
const END: i64 = T0 + 300 * STEPS;

fn level(step: i64) -> f64 {
    50.0 + 40.0 * f64::from(rng(0, step as u64 / 20).random::<bool>())
}

/// Six noisy workers of different sizes that follow one level, and a loner.
fn workers() -> Trace {
    let (mut rng, mut file) = (rng(1, 0), "timestamp,series,value\n".to_owned());
    for (step, worker) in (0..STEPS).flat_map(|step| (0..7).map(move |worker| (step, worker))) {
        let noise = rng.random_range(-15.0..15.0);
        let value = if worker == 0 { 50.0 + noise } else { f64::from(worker) * (level(step) + noise) };
        file += &format!("{},w{worker},{value}\n", T0 + 300 * step);
    }
    trace("", file)
}

#[test]
fn companion_shows_a_series_level_with_less_noise_and_a_loner_has_none() {
    let trace = workers();
    let task = Spec::default().task(&trace).unwrap();
    let fleet = Fleet::stored(&trace, &task, END).unwrap();
    let history = |series| History::stored(&trace, &task, series, END).unwrap().among(&fleet);
    assert!(history("w0").companion.is_none());

    let error = |values: Vec<f64>| -> f64 {
        values.iter().zip((0..STEPS).rev()).map(|(value, step)| (value - 2.0 * level(step)).abs()).sum()
    };
    let worker = history("w2");
    let companion = worker.companion.as_ref().unwrap().values.iter().flatten().copied();
    assert!(error(companion.collect()) < 0.6 * error(worker.past().values(48).collect()));
}

#[test]
fn other_series_count_only_before_the_origin() {
    let mut trace = workers();
    let (model, _) = train_briefly(&trace, json!({"method": "micrast"}));
    let forecast = |trace: &Trace| model.forecast(&model.history(trace, "w2", END).unwrap()).unwrap().total;
    let before = forecast(&trace);
    append(&mut trace, "", &format!("timestamp,series,value\n{END},w1,9000\n{END},new,1\n"));
    assert_eq!(forecast(&trace), before);
    append(
        &mut trace,
        &format!("as_of={}", END + 900),
        &format!("timestamp,series,value\n{},w1,0\n", END - 300),
    );
    assert_ne!(forecast(&trace), before);
}
