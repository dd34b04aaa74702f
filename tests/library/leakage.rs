//! No forecast sees the future.

use rand::RngExt;
use serde_json::json;
use tracecast::forecast::model::Forecast;
use tracecast::forecast::quantiles::Quantiles;
use tracecast::forecast::spec::Method;
use tracecast::ml::rng;
use tracecast::trace::time::DAY;

use crate::fixtures::{T0, forecast, job_log, samples, trace, train, train_briefly};

fn everything(forecast: Forecast) -> (Quantiles, Vec<(Quantiles, f64)>) {
    assert_eq!(forecast.fallback, None);
    (forecast.total, forecast.parts.into_iter().map(|part| (part.quantiles, part.found.distance)).collect())
}

/// The same log up to `at`, with another future: other starts, ends and states, and other later jobs.
fn with_another_future(log: &str, at: i64) -> String {
    let mut rng = rng(1, 0);
    let mut rewrite = |line: &str| {
        let mut cells: Vec<String> = line.split(',').map(String::from).collect();
        let past = |cell: &String| cell.parse::<i64>().is_ok_and(|time| time < at);
        if !past(&cells[1]) {
            (cells[4], cells[5]) = ("4096".into(), "60".into());
        }
        if !past(&cells[2]) {
            cells[2] = (cells[1].parse::<i64>().unwrap().max(at) + rng.random_range(0..900)).to_string();
        }
        if !past(&cells[3]) {
            let end = cells[2].parse::<i64>().unwrap().max(at) + rng.random_range(0..90_000);
            (cells[3], cells[8]) = if rng.random() {
                (end.to_string(), "FAILED".into())
            } else {
                (String::new(), "RUNNING".into())
            };
        }
        cells.join(",") + "\n"
    };
    let (header, rows) = log.split_once('\n').unwrap();
    format!("{header}\n{}", rows.lines().map(&mut rewrite).collect::<String>())
}

#[test]
fn changing_records_at_or_after_the_origin_changes_neither_model_nor_forecast() {
    let (log, at) = (job_log(16, 16, 0), T0 - 4 * DAY + 15 * 3600);
    let traces = [log.clone(), with_another_future(&log, at)].map(|log| trace("", log));
    let models = traces
        .each_ref()
        .map(|trace| train_briefly(trace, json!({"until": at, "inputs": ["usage", "arrivals"]})).0);
    assert!(models[0].save().unwrap().weights == models[1].save().unwrap().weights);
    let forecasts = |origin| [0, 1].map(|index| everything(forecast(&models[index], &traces[index], origin)));
    let ([first, second], [later, other]) = (forecasts(at), forecasts(at + 7200));
    assert_eq!(first, second);
    assert_ne!(later, other);
}

#[test]
fn changing_samples_at_or_after_the_origin_changes_neither_model_nor_forecast() {
    // The origin lies in a gap, which interpolation would fill from the future.
    let value = |index: i32, future| match index {
        395..403 => f64::NAN,
        403.. => future,
        _ => 10.0 + f64::from(index % 12) + f64::from(index * 7919 % 13) / 5.0,
    };
    let at = T0 + 400 * 300;
    let [first, second] = [-1e6, 1e6].map(|future| {
        let trace = trace("", samples(300, (0..500).map(|index| value(index, future))));
        everything(forecast(&train_briefly(&trace, json!({"until": at})).0, &trace, at))
    });
    assert_eq!(first, second);
}

#[test]
fn pure_noise_shows_no_skill_even_with_most_steps_missing() {
    for observed in [1.0, 0.4] {
        let mut rng = rng(2, 0);
        let noise =
            (0..3000).map(|_| if rng.random_bool(observed) { rng.random_range(0.0..2.0) } else { f64::NAN });
        let (_, report) = train(&trace("", samples(300, noise)), json!({"method": "micrast"}));
        for entry in &report.backtest.leaderboard {
            // Even the true distribution has a loss of 0.367 here.
            assert!(entry.scores.r_squared.unwrap() < 0.01 && entry.scores.loss.unwrap() > 0.34, "{entry:?}");
        }
    }
}

#[test]
fn random_walk_is_not_forecast_better_than_by_its_last_value() {
    let (mut rng, mut level) = (rng(3, 0), 1000.0);
    let walk = (0..6000).map(|_| {
        level += rng.random_range(-1.0..1.0);
        level
    });
    let (_, report) = train(&trace("", samples(300, walk)), json!({"method": "micrast", "horizon": 4}));
    let micrast = report.backtest.leaderboard.iter().find(|entry| entry.method == Method::Micrast).unwrap();
    assert!((-0.1..0.03).contains(&micrast.skill.unwrap()), "{micrast:?}");
}
