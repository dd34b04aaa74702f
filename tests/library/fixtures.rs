use serde_json::Value;
use tracecast::error::{Code, Result};
use tracecast::forecast::history::{Channels, History};
use tracecast::forecast::model::{Forecast, Model};
use tracecast::forecast::report::Report;
use tracecast::forecast::training;
use tracecast::progress::Monitor;
use tracecast::trace::Trace;
use tracecast::trace::import::{self, Import, Importer};
use tracecast::trace::series::Series;
use tracecast::trace::synthetic::{self, Recipe};

/// Monday 2024-01-01, in UTC.
pub const T0: i64 = 1_704_067_200;

/// Reads a file, with options as in a query string.
pub fn read(options: &str, file: impl AsRef<[u8]>) -> Result<Import> {
    import::read(serde_urlencoded::from_str(options).unwrap(), file.as_ref())
}

#[track_caller]
pub fn refused(options: &str, file: impl AsRef<[u8]>, words: &str) {
    let Err(error) = read(options, file) else { panic!("it should be refused with {words:?}") };
    assert!(error.code != Code::Internal && error.detail.contains(words), "{error}");
}

pub fn trace(options: &str, file: impl AsRef<[u8]>) -> Trace {
    Trace::new(&read(options, file).unwrap().upload).unwrap()
}

pub fn try_append(trace: &mut Trace, options: &str, file: &str) -> Result<()> {
    let mut importer =
        Importer::new(serde_urlencoded::from_str(options).unwrap(), Some(trace.clone()), u64::MAX)?;
    importer.read(None, file.as_bytes())?;
    trace.append(&importer.finish()?.upload)
}

pub fn append(trace: &mut Trace, options: &str, file: &str) {
    try_append(trace, options, file).unwrap();
}

/// The only series of a trace.
pub fn values(trace: &Trace, target: &str, step: i64) -> Vec<Option<f64>> {
    let (target, series) = (trace.target(Some(target), None).unwrap(), trace.pick_series(None).unwrap());
    trace.series(series, &target, trace.grid(series, &target, step)).unwrap().iter().collect()
}

/// A generated job log that ends at `T0`.
pub fn job_log(days: i64, users: usize, seed: u64) -> String {
    let mut file = Vec::new();
    synthetic::jobs(&Recipe { end: T0, days, size: users, seed }, &mut file).unwrap();
    String::from_utf8(file).unwrap()
}

/// A metrics file that starts at `T0`.
pub fn samples(step: i64, values: impl IntoIterator<Item = f64>) -> String {
    let rows = values.into_iter().zip(0..).map(|(value, index)| format!("{},{value}\n", T0 + step * index));
    "timestamp,value\n".to_owned() + &rows.collect::<String>()
}

pub fn train(trace: &Trace, spec: Value) -> (Model, Report) {
    training::train(trace, &serde_json::from_value(spec).unwrap(), Monitor::default().whole()).unwrap()
}

/// For tests that do not depend on how well the networks have learnt.
pub fn train_briefly(trace: &Trace, mut spec: Value) -> (Model, Report) {
    spec["batches"] = 80.into();
    train(trace, spec)
}

pub fn forecast(model: &Model, trace: &Trace, origin: i64) -> Forecast {
    model.forecast(&model.history(trace, trace.pick_series(None).unwrap(), origin).unwrap()).unwrap()
}

/// Forecasts from the end of values that start at `T0`, where NaN is missing.
pub fn forecast_inline(model: &Model, values: &[f64]) -> Forecast {
    let series = Series::new(T0, model.task.step, values.iter().map(|&value| Some(value)));
    let origin = series.grid().end();
    model.forecast(&History::inline(&Channels(vec![series]), origin)).unwrap()
}
