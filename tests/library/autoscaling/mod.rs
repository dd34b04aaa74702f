use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tracecast::progress::Monitor;
use tracecast::scaling::accuracy::Accuracy;
use tracecast::scaling::policy::{Evidence, Policy, Reason};
use tracecast::scaling::replay::{Replay, Request};
use tracecast::scaling::upkeep::{Trigger, drift};
use tracecast::trace::Trace;
use tracecast::trace::import::{self, Options};
use tracecast::trace::time::{Time, Zone};

const T0: i64 = 1_704_067_200;
const STEPS: i64 = 24 * 30;

fn replay(mut load: impl FnMut(i64) -> f64, method: &str) -> Replay {
    let rows: String = (0..STEPS).map(|hour| format!("{},{}\n", T0 + 3600 * hour, load(hour))).collect();
    let upload =
        import::read(Options::default(), format!("timestamp,value\n{rows}").as_bytes()).unwrap().upload;
    let request = json!({"training": {"method": method}, "startup": "1h", "policy": {"per_replica": 1}});
    serde_json::from_value::<Request>(request)
        .unwrap()
        .run(&Trace::new(&upload).unwrap(), Monitor::default().whole())
        .unwrap()
}

#[test]
fn replay_finds_that_prediction_helps_with_a_daily_rush_and_not_with_a_random_walk() {
    let rush = replay(|hour| if (9..17).contains(&(hour % 24)) { 100.0 } else { 20.0 }, "seasonal-naive");
    assert!(rush.verdict.helps && rush.policy.outcome.unserved == 0.0, "{rush:?}");
    // Reactive scaling sees each rush after an hour and takes another to start: 2 x 80 of a day's 1,120.
    assert!((rush.reactive[0].outcome.unserved - 160.0 / 1120.0).abs() < 1e-9, "{:?}", rush.reactive[0]);

    let (mut rng, mut level) = (ChaCha8Rng::seed_from_u64(1), 1000.0);
    let walk = |_| {
        level *= rng.random_range(-0.1..0.1_f64).exp();
        level
    };
    let walk = replay(walk, "ar");
    assert!(!walk.verdict.helps && walk.verdict.summary.contains("does not help"), "{:?}", walk.verdict);
}

#[test]
fn rounding_for_the_tolerance_serves_a_slow_rise_that_the_hpa_would_ignore() {
    let Replay { policy, rounded, .. } = replay(|hour| 1000.0 + hour as f64, "ar");
    assert!(policy.outcome.time_short > 0.8 && rounded.unwrap().run.outcome.unserved == 0.0, "{policy:?}");
}

#[test]
fn replay_cannot_see_a_spike_coming() {
    let calm = |hour: i64| 50.0 + (hour % 24) as f64;
    let spiked = replay(|hour| if hour == STEPS - 1 { 5000.0 } else { calm(hour) }, "ar");
    for (calm, spiked) in replay(calm, "ar").predictive.iter().zip(&spiked.predictive) {
        assert!(calm.outcome.replica_hours == spiked.outcome.replica_hours && spiked.outcome.unserved > 0.2);
    }
}

fn policy(fields: Value) -> Policy {
    serde_json::from_value(fields).unwrap()
}

#[test]
fn daily_floor_keeps_its_local_hours_across_midnight_and_a_clock_change() {
    let daily = json!({"from": "22:00", "to": "06:00", "days": ["sat"]});
    let (policy, paris) =
        (policy(json!({"floors": [{"value": 9, "daily": daily}]})), "Europe/Paris".parse().unwrap());
    for (time, holds) in [
        ("2024-03-29T23:00:00+01:00", false),
        ("2024-03-30T21:49:59+01:00", false),
        ("2024-03-30T21:50:00+01:00", true),
        ("2024-03-31T05:59:59+02:00", true),
        ("2024-03-31T06:00:00+02:00", false),
        ("2024-03-31T23:00:00+02:00", false),
    ] {
        let evidence = Evidence { forecast: Some(1.0), observed: None };
        let decision = policy.decide(evidence, &paris, time.parse::<Time>().unwrap().0).unwrap();
        assert_eq!(decision.reason == Reason::Floor, holds, "{time}");
    }
}

#[test]
fn drift_needs_evidence_and_names_its_kind() {
    let [loss, mae, naive_mae] = [None; 3];
    let (cover90, cover_band, unmatched) = (Some(0.85), Some(0.75), Some(0.1));
    let sound = Accuracy { forecasts: 24, points: 288, loss, mae, naive_mae, cover90, cover_band, unmatched };
    assert_eq!(drift(&sound), None);
    assert_eq!(drift(&Accuracy { unmatched: Some(0.8), ..sound }), Some(Trigger::UnmatchedSegments));
    assert_eq!(
        drift(&Accuracy { cover90: Some(1.0), cover_band: Some(0.2), ..sound }),
        Some(Trigger::LostCoverage)
    );
    assert_eq!(drift(&Accuracy { cover90: Some(0.0), forecasts: 2, ..sound }), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn value_covers_the_forecast_and_the_present_load_with_no_replica_to_spare(
        forecast in -1e3..1e6_f64, observed in -1e3..1e6_f64, each in 0.1..1e3_f64,
    ) {
        let evidence = Evidence { forecast: Some(forecast), observed: Some(observed) };
        let replicas = policy(json!({"per_replica": each})).decide(evidence, &Zone::default(), T0).unwrap().value;
        let load = forecast.max(observed).max(0.0);
        prop_assert!(replicas.fract() == 0.0 && replicas * each >= load - 1e-5 && (replicas - 1.0) * each < load);
    }
}
