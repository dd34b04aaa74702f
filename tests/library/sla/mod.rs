//! SLA risk. `tests/reference/sla.py` wrote the expected values from imbalanced-learn, scikit-learn and XGBoost.

mod alibaba;
mod classifiers;
mod leakage;
mod logs;
mod resamplers;
mod tables;

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracecast::error::Result;
use tracecast::ml::classify::Examples;
use tracecast::progress::Monitor;
use tracecast::sla::history::History;
use tracecast::sla::model::{Model, Prediction};
use tracecast::sla::training::{self, Report};
use tracecast::trace::Trace;

static REFERENCE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../reference/sla.json")).unwrap());

fn reference<T: DeserializeOwned>(pointer: &str) -> T {
    serde_json::from_value(REFERENCE.pointer(pointer).unwrap().clone()).unwrap()
}

/// The reference's training rows and test rows.
fn reference_rows() -> (Examples, Examples) {
    let labels = reference::<Vec<u8>>("/labels").into_iter().map(|label| label == 1).collect();
    let all = Examples::new(3, reference("/inputs"), labels);
    (all.select(0..400), all.select(400..800))
}

/// One quick candidate, unless the options say otherwise.
fn try_train(trace: &Trace, related: &[Trace], options: Value) -> Result<(Model, Report)> {
    let mut spec = json!({"name": "m", "trace": "t", "classifiers": ["gradient-boosting"], "resamplers": ["none"], "folds": 3});
    spec.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    training::train(trace, related, &serde_json::from_value(spec).unwrap(), Monitor::default().whole())
}

fn train(trace: &Trace, options: Value) -> (Model, Report) {
    try_train(trace, &[], options).unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let detail = outcome.err().expect("it should be refused").detail;
    assert!(detail.contains(words), "{words:?} is not in {detail:?}");
}

fn try_predict(model: &Model, trace: &Trace, jobs: Value) -> Result<Vec<Prediction>> {
    let mut history = History::default();
    model.follow(trace, &mut history);
    model.predict(&serde_json::from_value::<Vec<_>>(jobs).unwrap(), trace, &history, Some(model.terms))
}

fn predict(model: &Model, trace: &Trace, jobs: Value) -> Vec<Prediction> {
    try_predict(model, trace, jobs).unwrap()
}
