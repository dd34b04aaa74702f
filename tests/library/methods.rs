//! What particular methods and options are for.

use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};
use tracecast::forecast::quantiles::Level;
use tracecast::forecast::report::Report;
use tracecast::forecast::spec::Method;
use tracecast::ml::rng;

use crate::fixtures::{T0, forecast, forecast_inline, job_log, samples, trace, train, train_briefly};

fn loss(report: &Report, method: Method) -> f64 {
    report.backtest.leaderboard.iter().find(|entry| entry.method == method).unwrap().scores.loss.unwrap()
}

fn noise(seed: u64, steps: usize, level: f64, size: f64) -> Vec<f64> {
    let mut rng = rng(seed, 0);
    (0..steps).map(|_| level + size * rng.sample::<f64, _>(StandardNormal)).collect()
}

#[test]
fn leading_input_helps_every_method_that_takes_one() {
    let lead = noise(1, 1501, 50.0, 10.0);
    let rows = lead
        .windows(2)
        .zip(noise(2, 1500, 0.0, 1.0))
        .zip(0..)
        .map(|((lead, noise), step)| format!("{},{},{}\n", T0 + 300 * step, lead[0] + noise, lead[1]));
    let trace = trace("", format!("timestamp,load,lead\n{}", rows.collect::<String>()));
    let methods = [
        Method::Rnn,
        Method::Arimax,
        Method::Var,
        Method::Linear,
        Method::Svr,
        Method::Flexible,
        Method::Knn,
    ];
    let spec =
        json!({"target": "load", "inputs": ["lead"], "horizon": 1, "method": "ar", "compare": methods});
    let (_, report) = train(&trace, spec);
    for method in methods {
        assert!(
            loss(&report, method) < 0.7 * loss(&report, Method::Ar),
            "{method:?}: {}",
            loss(&report, method)
        );
    }
}

#[test]
fn high_quantiles_are_calibrated_and_recover_after_a_shift() {
    let trace = trace("", samples(300, noise(3, 4000, 100.0, 1.0)));
    let shifted = [noise(4, 500, 100.0, 1.0), noise(5, 1100, 300.0, 8.0)].concat();
    for method in ["micrast", "naive", "sma", "arima", "linear", "knn"] {
        let (model, _) = train(&trace, json!({"method": method, "horizon": 4}));
        let origins = (900..1596).step_by(4);
        let forecasts: Vec<_> = origins
            .map(|origin| (forecast_inline(&model, &shifted[..origin]).total, &shifted[origin..]))
            .collect();
        for (level, range) in [(0.9, 0.82..0.97), (0.99, 0.96..1.01)] {
            let pairs = forecasts
                .iter()
                .flat_map(|(total, actual)| total.at(Level::new(level).unwrap()).into_iter().zip(*actual));
            let covered = pairs.filter(|(quantile, actual)| *actual <= quantile).count() as f64
                / (4 * forecasts.len()) as f64;
            assert!(range.contains(&covered), "{method} covers {covered} at {level}");
        }
    }
}

#[test]
fn auto_follows_a_baseline_that_is_exactly_right_and_keeps_micrast() {
    let day = noise(6, 24, 100.0, 30.0);
    let trace = trace("", samples(3600, day.iter().copied().cycle().take(600)));
    let (model, report) = train(&trace, json!({}));
    assert!(loss(&report, Method::Auto) < 0.1 * loss(&report, Method::Micrast));
    let forecast = forecast(&model, &trace, trace.as_of);
    assert_eq!(
        (forecast.method, forecast.members[0].0, forecast.parts.len()),
        (Method::Auto, Method::Micrast, 1)
    );
}

#[test]
fn auto_on_too_little_data_says_that_it_only_repeats_the_last_value() {
    let trace = trace("", samples(300, [1.0, 2.0, 3.0]));
    let forecast = forecast(&train(&trace, json!({})).0, &trace, trace.as_of);
    assert_eq!((forecast.method, forecast.total.median()[0]), (Method::Naive, 3.0));
    assert!(forecast.fallback.unwrap().contains("108 observed steps"));
}

#[test]
fn carry_over_improves_the_first_hours_of_demand() {
    let trace = trace("", job_log(60, 12, 2));
    let near = |carry_over: bool| {
        let (_, report) = train(
            &trace,
            json!({"method": "micrast", "horizon": 6, "max_segments": 1, "carry_over": carry_over}),
        );
        loss(&report, Method::Micrast)
    };
    assert!(near(true) < 0.95 * near(false));
}

#[test]
fn segments_can_be_given_and_other_resources_forecast() {
    let log = job_log(12, 8, 3).replacen("requested_time", "gpus", 1);
    let trace = trace(&format!("as_of={T0}"), log);
    let spec: Value = json!({"method": "micrast", "segment_by": "queue", "max_segments": 3, "resource": "gpus", "target": "arrivals"});
    let (model, report) = train_briefly(&trace, spec);
    let labels: Vec<_> = forecast(&model, &trace, T0).parts.into_iter().map(|part| part.label).collect();
    assert!(
        labels.len() == 3 && labels[0].starts_with("queue ") && labels[2] == "any other queue",
        "{labels:?}"
    );
    assert_eq!(report.task.target.resource.as_deref(), Some("gpus"));
}
