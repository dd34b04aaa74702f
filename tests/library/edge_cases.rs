//! Inputs that break forecasters.

use std::f64::consts::TAU;

use rand::RngExt;
use serde_json::{Value, json};
use tracecast::forecast::model::Model;
use tracecast::forecast::quantiles::{MEDIAN, Quantiles};
use tracecast::ml::rng;
use tracecast::trace::time::{DAY, HOUR, Zone};

use crate::fixtures::{T0, forecast, forecast_inline, job_log, samples, trace, train, train_briefly};

/// A request for every method, cell and preset.
pub fn every_method() -> impl Iterator<Item = Value> {
    let methods =
        "auto micrast rnn naive seasonal-naive sma ar arma arima arimax var linear svr flexible knn";
    let set_ups = [
        json!({"method": "rnn", "cell": "rnn"}),
        json!({"method": "rnn", "cell": "lstm"}),
        json!({"method": "micrast", "preset": "thesis"}),
    ];
    methods.split(' ').map(|method| json!({"method": method})).chain(set_ups)
}

fn busy(steps: u32) -> Vec<f64> {
    let mut rng = rng(4, 0);
    (0..steps)
        .map(|step| 50.0 + 30.0 * (TAU * f64::from(step) / 24.0).sin() + rng.random_range(-5.0..5.0))
        .collect()
}

#[test]
fn constant_series_is_forecast_as_that_constant() {
    for (method, level) in every_method().zip([0.0, 7.0, 1e9].into_iter().cycle()) {
        let trace = trace("", samples(300, [level; 400]));
        let (model, _) = train_briefly(&trace, method.clone());
        assert_eq!(forecast(&model, &trace, trace.as_of).total, Quantiles::constant(level, 12), "{method}");
    }
}

#[test]
fn every_method_copes_with_awkward_histories() {
    let trace = trace("", samples(HOUR, busy(500)));
    for method in every_method() {
        let (model, _) = train_briefly(&trace, method.clone());
        let sound = |values: &[f64]| {
            let forecast = forecast_inline(&model, values);
            assert!(
                forecast
                    .total
                    .0
                    .iter()
                    .all(|step| step.is_sorted() && step[0] >= 0.0 && step[12].is_finite()),
                "{method}"
            );
            forecast
        };
        let reloaded = Model::load(&model.save().unwrap()).unwrap();
        assert_eq!(forecast_inline(&reloaded, &busy(500)).total, sound(&busy(500)).total, "{method}");

        let falling: Vec<_> = (0..200).map(|step| f64::from(200 - step).powi(2) / 100.0).collect();
        sound(&falling);
        let idle = [busy(300), vec![0.0; 60]].concat();
        assert_eq!(sound(&idle).total, Quantiles::constant(0.0, 12), "{method}");

        let mut noise = rng(5, 0);
        let near_flat: Vec<_> = (0..400).map(|_| 100.0 + noise.random_range(-0.01..0.01)).collect();
        assert!(
            sound(&near_flat).total.0.as_flattened().iter().all(|value| (value - 100.0).abs() < 0.1),
            "{method}"
        );

        let mut gappy = busy(500);
        gappy[200..330].fill(f64::NAN);
        gappy[498..].fill(f64::NAN);
        let forecast = sound(&gappy);
        assert!(
            forecast.fallback.is_none() && forecast.total.0.iter().all(|step| step[MEDIAN] > 5.0),
            "{method}"
        );

        assert_eq!(sound(&[3.0]).total, Quantiles::constant(3.0, 12), "{method}");
        assert_eq!(sound(&busy(10)).fallback.is_some(), !method.to_string().contains("naive"), "{method}");
    }
}

#[test]
fn daily_peak_stays_at_its_local_hour_when_the_clocks_change() {
    // New York's clocks went forward on 10 March 2024, 69 days after the start.
    let zone: Zone = "America/New_York".parse().unwrap();
    let local_hour = |step: i64| zone.local(T0 + step * HOUR).rem_euclid(DAY) / HOUR;
    let mut rng = rng(6, 0);
    let values = (0..69 * 24)
        .map(|step| if local_hour(step) == 9 { 100.0 } else { 10.0 } + rng.random_range(0.0..2.0));
    let trace = trace("timezone=America/New_York", samples(HOUR, values));
    let medians =
        forecast(&train(&trace, json!({"method": "micrast", "horizon": 24})).0, &trace, trace.as_of)
            .total
            .median();
    let peak = (0..24).max_by(|&a, &b| medians[a].total_cmp(&medians[b])).unwrap();
    assert_eq!((peak, local_hour(69 * 24 + peak as i64)), (13, 9));
}

#[test]
fn log_with_nothing_to_cluster_on_gets_one_network_and_a_note() {
    let rows: String = (0..2000).map(|job| format!("{},1\n", T0 + job * job % 800_000)).collect();
    let trace = trace("", format!("submit,processors\n{rows}"));
    let (model, report) = train_briefly(&trace, json!({"target": "arrivals", "method": "micrast"}));
    assert_eq!(report.micrast.dropped[0].attribute, "processors");
    assert!(
        report.notes[0].contains("single network")
            && forecast(&model, &trace, trace.as_of / HOUR * HOUR).parts.len() == 1
    );
}

#[test]
fn tail_of_a_log_of_finished_jobs_is_left_out_of_training() {
    let log = job_log(20, 16, 1);
    let finished: Vec<_> =
        log.lines().filter(|line| !line.ends_with("RUNNING") && !line.ends_with("PENDING")).collect();
    let tested_until = |log: &str| train(&trace(&format!("as_of={T0}"), log), json!({"method": "naive"})).1;
    let (whole, cut) = (tested_until(&log), tested_until(&finished.join("\n")));
    assert!(whole.notes.is_empty() && whole.backtest.to.0 == T0);
    assert!(cut.notes[0].contains("finished jobs only") && cut.backtest.to.0 < T0 - 6 * HOUR);
}
