//! `forecast`: from a file to a forecast and its backtest, in this process.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::anyhow;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracecast::forecast::spec::Spec;
use tracecast::forecast::{pretrained, training};
use tracecast::progress::{Monitor, Progress, Share};
use tracecast::service::reply::{Levels, Reply};
use tracecast::trace::Trace;
use tracecast::trace::import::Importer;
use tracecast::trace::series::Grid;
use tracecast::trace::time::Time;
use tracecast::view::{self, Section};

use super::files::{self, Files};
use super::flags::{Given, Reading};
use super::output::{self, JobBar, Output, Picture};

#[derive(clap::Args)]
#[group(id = "forecast")]
pub struct Flags {
    #[command(flatten)]
    files: Files,
    /// The series to forecast, where there are several. The model learns from all
    #[arg(long)]
    series: Option<String>,
    /// Levels from 0.01 to 0.99 [default: 0.1,0.5,0.9]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    quantiles: Option<Vec<f64>>,
    #[command(flatten)]
    picture: Picture,
    #[command(flatten)]
    output: Output,
    /// Where the pretrained weights are [default: where `tracecast weights` puts them]
    #[arg(long, env = "TRACECAST_WEIGHTS_DIR", value_name = "DIR")]
    weights_dir: Option<PathBuf>,
    #[command(flatten)]
    spec: Given<Spec>,
    #[command(flatten)]
    reading: Given<Reading>,
}

pub fn run(flags: Flags) -> anyhow::Result<()> {
    let (spec, levels): (Spec, _) = (parse(&flags.spec.0)?, Levels::new(flags.quantiles.as_deref())?);
    if let Some(folder) = flags.weights_dir.clone().or_else(pretrained::default_folder) {
        pretrained::look_in(&folder);
    }
    let (trace, import) = read(&flags)?;
    let series = trace.pick_series(flags.series.as_deref())?;
    let (model, report) = with_progress(|share| training::train(&trace, &spec, share))?;

    let (task, origin) = (&model.task, model.trained_until);
    let history = model.history(&trace, series, origin)?;
    let mut reply = Reply::new(None, origin, task.step, &model.forecast(&history)?, &levels);
    reply.data_age_seconds = (Time::now().0 - history.channels.grid().end()).max(0);
    let (forecast, report) = (json!(reply), json!(report));
    let quantity = view::trace::quantity(&report, flags.series.as_deref());

    let read = Section { title: "The file".into(), ..view::trace::report(&import) };
    let mut sections: Vec<_> = [read].into_iter().chain(view::trace::problems(&import)).collect();
    sections.extend([Section { title: "The model".into(), ..view::model::summary(&report) }]);
    sections.extend(view::model::segments(&report));
    sections.extend([
        view::model::leaderboard(&report["backtest"], &report["method"]),
        output::forecast(&quantity, &forecast),
    ]);
    flags.output.print(&json!({"import": import, "model": report, "forecast": forecast}), sections)?;

    let Some(path) = &flags.picture.chart else { return Ok(()) };
    let period = view::forecast::period(&forecast);
    let grid = Grid::between(period.start, period.end, task.step);
    let values: Vec<_> = trace.series(series, &task.target, grid)?.iter().collect();
    let history = json!({"start": Time(grid.start), "step": grid.step, "values": values});
    output::save_chart(path, &quantity, &history, &forecast)
}

fn parse<T: DeserializeOwned>(given: &Value) -> anyhow::Result<T> {
    serde_path_to_error::deserialize(given)
        .map_err(|error| anyhow!("--{}: {}", error.path().to_string().replace('_', "-"), error.inner()))
}

/// The trace, and its import report.
fn read(flags: &Flags) -> anyhow::Result<(Trace, Value)> {
    let (mut importer, bar) = (Importer::new(parse(&flags.reading.0)?, None, u64::MAX)?, flags.files.bar());
    for (name, path) in flags.files.named() {
        importer.read(name.as_deref(), bar.wrap_read(files::open(path)?))?;
    }
    let (trace, report) = tracecast::service::ingest::found(&flags.files.trace_name(), &importer.finish()?)?;
    Ok((trace, json!(report)))
}

fn with_progress<T>(work: impl FnOnce(Share) -> T) -> T {
    let (monitor, bar) = (Monitor::default(), JobBar::new());
    let (working, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let (monitor, bar) = (&monitor, &bar);
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let Progress { stage, fraction } = monitor.progress();
                bar.show(&stage, fraction);
            }
        });
        let _working = working;
        work(monitor.whole())
    })
}
