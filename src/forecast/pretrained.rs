//! The `pretrained` method: Chronos-2, where its weights have been fetched.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::forecast::forecaster::Unable;
use crate::forecast::history::History;
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::forecast::spec::Task;
use crate::ml::network::chronos::{Chronos, FILES, Variate};
use crate::trace::load::Measure;
use crate::trace::series::{Grid, Series};
use crate::trace::time::HOUR;

/// With fewer observed steps than this, it has nothing to go by that a baseline lacks.
pub const LEAST_OBSERVED: usize = 8;
const RETRY: Duration = Duration::from_secs(10);
/// More threads gain little on matrices this small.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(4));

/// The weights take half a gigabyte, so a process has one copy, loaded on first use.
static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static NETWORK: OnceLock<Chronos> = OnceLock::new();

/// The steps that it reads. Twice as many cost twice as much, which only slow series can afford.
pub fn context(step: i64) -> usize {
    if step < HOUR { 2048 } else { 4096 }
}

/// Whether half a core could forecast each of some series at every step. That is the default `forecast_budget`:
/// a model is served by other processes than the one that trains it, so no one setting can decide.
pub fn keeps_up(series: usize, step: i64) -> bool {
    const FORECASTS_A_SECOND: f64 = 1.5;
    series as f64 <= FORECASTS_A_SECOND * step as f64
}

/// Where `tracecast weights` puts them unless told otherwise.
pub fn default_folder() -> Option<PathBuf> {
    use etcetera::BaseStrategy;
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("tracecast/chronos-2"))
}

/// Names the folder for the life of the process. Until this is called there are no weights.
pub fn look_in(folder: &Path) {
    FOLDER.get_or_init(|| folder.into());
}

/// Weights that are fetched while the service runs are found without a restart.
pub fn is_present() -> bool {
    NETWORK.get().is_some()
        || FOLDER.get().is_some_and(|folder| FILES.iter().all(|file| folder.join(file).exists()))
}

pub fn network() -> Result<&'static Chronos, Unable> {
    /// Why the files could not be read, and when. Reading is too slow to try again for every forecast.
    static FAILURE: Mutex<Option<(Unable, Instant)>> = Mutex::new(None);
    if let Some(network) = NETWORK.get() {
        return Ok(network);
    }
    let folder = FOLDER.get().filter(|_| is_present());
    let folder = folder.ok_or("the pretrained weights are absent: fetch them with `tracecast weights`")?;
    let mut failure = FAILURE.lock();
    if NETWORK.get().is_none() && failure.as_ref().is_none_or(|(_, then)| then.elapsed() > RETRY) {
        *failure = Chronos::load(folder).map(|network| _ = NETWORK.set(network)).err().map(|error| {
            let remedy = "fetch them again with `tracecast weights`";
            (format!("the pretrained weights cannot be read ({error}): {remedy}"), Instant::now())
        });
    }
    NETWORK.get().ok_or_else(|| failure.clone().map(|(reason, _)| reason).unwrap_or_default())
}

/// The network, if it can take on a task.
pub fn network_for(task: &Task) -> Result<&'static Chronos, Unable> {
    let network = network()?;
    match network.layout.max_horizon() {
        most if task.horizon > most => Err(format!("the pretrained network reaches {most} steps at most")),
        _ => Ok(network),
    }
}

/// Forecasts from several histories in one pass. A task's inputs are covariates.
pub fn forecast(histories: &[&History], task: &Task) -> Vec<Result<Quantiles, Unable>> {
    let network = match network_for(task) {
        Ok(network) => network,
        Err(reason) => return vec![Err(reason); histories.len()],
    };
    let (mut groups, mut verdicts) = (Vec::new(), Vec::new());
    for group in histories.iter().map(|history| variates(history, task)) {
        verdicts.push(match group[0].past.iter().flatten().count() {
            observed @ ..LEAST_OBSERVED => Err(format!(
                "{observed} steps were observed, and the pretrained network needs {LEAST_OBSERVED}"
            )),
            _ => Ok(groups.len()),
        });
        groups.extend(verdicts.last().is_some_and(Result::is_ok).then_some(group));
    }
    // A job's pool already has a thread on every core.
    let threads = if rayon::current_thread_index().is_some() { 1 } else { *THREADS };
    let outputs = network.predict(&groups, task.horizon, threads);
    let columns = LEVELS.map(|level| network.layout.quantiles.partition_point(|&known| known < level));
    let answer = |group: usize| {
        let unsquash = |value: f64| if is_squashed(task) { value * value.abs() } else { value };
        Quantiles(outputs[group].iter().map(|step| columns.map(|column| unsquash(step[column]))).collect())
    };
    verdicts.into_iter().map(|verdict| verdict.map(answer)).collect()
}

/// Arrivals are sums with rare huge bursts, which would set the network's scale. Their roots do not.
fn is_squashed(task: &Task) -> bool {
    task.measure() == Some(Measure::Arrivals)
}

fn variates(history: &History, task: &Task) -> Vec<Variate> {
    let grid =
        Grid::between(history.channels.grid().start, history.origin, task.step).last(context(task.step));
    let variate = |series: Option<&Series>| Variate {
        past: series.map_or_else(Vec::new, |series| series.on(grid).iter().collect()),
        future: Vec::new(),
    };
    let mut variates: Vec<_> =
        (0..=task.inputs.len()).map(|channel| variate(history.channels.0.get(channel))).collect();
    let target = &mut variates[0].past;
    if is_squashed(task) {
        target.iter_mut().flatten().for_each(|value| *value = value.abs().sqrt().copysign(*value));
    } else if let Some((last, present)) = target.last_mut().zip(history.present(task)) {
        *last = Some(present);
    }
    variates
}
