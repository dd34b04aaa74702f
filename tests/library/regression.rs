//! Against statsmodels and scikit-learn. `tests/reference/regression.py` wrote the expected values.

use std::collections::HashMap;
use std::sync::LazyLock;

use tracecast::ml::regress::arma::Arma;
use tracecast::ml::regress::linear::Linear;
use tracecast::ml::regress::stationarity::{dickey_fuller, kpss};
use tracecast::ml::regress::svr::Svr;
use tracecast::ml::regress::var::Var;
use tracecast::ml::regress::{Rows, neighbours};

use crate::fixtures::{forecast, samples, trace, train};

const STEPS: usize = 1000;
const END: usize = STEPS + 6;

static DATA: LazyLock<HashMap<String, Vec<f64>>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../reference/regression.json")).unwrap());

#[track_caller]
fn assert_close(name: &str, found: &[f64], tolerance: f64) {
    let expected = &DATA[name];
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
        "{name}: {found:?} is not {expected:?}"
    );
}

fn running_sum(values: &[f64]) -> Vec<f64> {
    (1..=values.len()).map(|end| values[..end].iter().sum()).collect()
}

#[test]
fn least_squares_models_forecast_as_statsmodels_does() {
    let (series, driven, driver) = (&DATA["series"], &DATA["driven"], [DATA["driver"].clone()]);
    assert_close("ar", &Arma::fit(series, &[], 3, 0).unwrap().extend(series, &[], END)[STEPS..], 1e-7);
    assert_close(
        "arx",
        &Arma::fit(driven, &driver, 2, 0).unwrap().extend(driven, &driver, END)[STEPS..],
        1e-7,
    );
    let var = Var::fit(&[driven.clone(), series.clone()], 2).unwrap();
    assert_close("var", &var.extend(&[driven, series], END)[0][STEPS..], 1e-7);
    assert_close(
        "dickey_fuller",
        &[series, &running_sum(series)].map(|values| dickey_fuller(values).unwrap()),
        1e-5,
    );
    assert_close("kpss", &[kpss(series), kpss(&running_sum(series))], 1e-9);
}

/// statsmodels maximises the likelihood, so the two differ by a part of the estimates' standard error of 0.03.
#[test]
fn arma_and_arima_are_close_to_maximum_likelihood() {
    let arma = Arma::fit(&DATA["series"], &[], 1, 1).unwrap();
    let path = arma.extend(&DATA["series"], &[], END);
    assert_close("arma_weights", &arma.equation.weights, 0.02);
    assert_close("arma", &path[STEPS..], 0.03);

    let mean = DATA["series"].iter().sum::<f64>() / STEPS as f64;
    let walk = running_sum(&DATA["series"].iter().map(|value| value - mean).collect::<Vec<_>>());
    let trace = trace("", samples(300, walk));
    let (model, report) = train(&trace, serde_json::json!({"method": "arima", "horizon": 6}));
    assert_eq!(report.members[0].choice.as_deref(), Some("order (1, 1, 1)"));
    assert_close("arima", &forecast(&model, &trace, trace.as_of).total.median(), 0.05);
}

#[test]
fn regressors_predict_as_scikit_learn_does() {
    let (train, test) = DATA["inputs"].split_at(120 * 3);
    let mut rows = Rows::new(3);
    train
        .chunks(3)
        .zip(&DATA["targets"])
        .for_each(|(inputs, &target)| rows.push(inputs.iter().copied(), target));
    let (linear, svr) = (Linear::fit(&rows).unwrap(), Svr::fit(&rows).unwrap());
    let predictions = |predict: &dyn Fn(&[f64]) -> f64| test.chunks(3).map(predict).collect::<Vec<_>>();
    assert_close("linear", &predictions(&|row| linear.predict(row.iter().copied())), 1e-8);
    // The solver stops at a tolerance of 0.001.
    assert_close("svr", &predictions(&|row| svr.predict(row)), 3e-3);
    let knn = |row: &[f64]| {
        let found = neighbours::nearest(row, train.chunks(3).enumerate(), 5);
        found.into_iter().map(|(index, weight)| weight * rows.targets[index]).sum()
    };
    assert_close("knn", &predictions(&knn), 1e-12);
}
