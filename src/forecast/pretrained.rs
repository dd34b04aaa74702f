//! The `pretrained` method: Chronos-2, where its weights have been fetched.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::forecast::forecaster::Unable;
use crate::forecast::history::History;
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::forecast::spec::Task;
use crate::ml::network::chronos::{Chronos, FILES, Variate};
use crate::trace::series::{Grid, Series};

/// The steps that it reads. Twice as many would cost twice as much.
pub const CONTEXT: usize = 2048;
/// With fewer observed steps than this, it has nothing to go by that a baseline lacks.
pub const LEAST_OBSERVED: usize = 8;
/// More threads gain little on matrices this small.
const MOST_THREADS: usize = 4;

/// The weights take half a gigabyte, so a process has one copy, loaded on first use.
static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static NETWORK: OnceLock<Chronos> = OnceLock::new();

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
    static LOADING: Mutex<()> = Mutex::new(());
    let _loading = LOADING.lock();
    if let Some(network) = NETWORK.get() {
        return Ok(network);
    }
    let folder = FOLDER.get().filter(|_| is_present());
    let folder = folder.ok_or("the pretrained weights are absent: fetch them with `tracecast weights`")?;
    let network = Chronos::load(folder).map_err(|error| {
        format!("the pretrained weights cannot be read ({error}): fetch them again with `tracecast weights`")
    })?;
    Ok(NETWORK.get_or_init(|| network))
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
    let groups: Vec<_> = histories.iter().map(|history| variates(history, task)).collect();
    // A job's pool already has a thread on every core.
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = if rayon::current_thread_index().is_some() { 1 } else { cores.min(MOST_THREADS) };
    let columns = LEVELS.map(|level| network.layout.quantiles.partition_point(|&known| known < level));
    let answer = |(group, steps): (&Vec<Variate>, Vec<Vec<f64>>)| match group[0].past.iter().flatten().count()
    {
        observed @ ..LEAST_OBSERVED => {
            Err(format!("{observed} steps were observed, and the pretrained network needs {LEAST_OBSERVED}"))
        }
        _ => Ok(Quantiles(steps.iter().map(|step| columns.map(|column| step[column])).collect())),
    };
    groups.iter().zip(network.predict(&groups, task.horizon, threads)).map(answer).collect()
}

fn variates(history: &History, task: &Task) -> Vec<Variate> {
    let grid = Grid::between(history.channels.grid().start, history.origin, task.step).last(CONTEXT);
    let variate = |series: Option<&Series>| Variate {
        past: series.map_or_else(Vec::new, |series| series.on(grid).iter().collect()),
        future: Vec::new(),
    };
    (0..=task.inputs.len()).map(|channel| variate(history.channels.0.get(channel))).collect()
}
