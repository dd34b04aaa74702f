//! `generate`: a trace to try the service on.

use std::io::{BufWriter, ErrorKind, Write};

use tracecast::trace::synthetic::{self, Recipe};
use tracecast::trace::time::Time;

#[derive(Clone, clap::ValueEnum)]
enum Kind {
    /// A cluster's job log
    Jobs,
    /// The CPU and memory of a fleet
    Metrics,
}

#[derive(clap::Args)]
pub struct Flags {
    kind: Kind,
    #[arg(long, default_value_t = 90)]
    days: u16,
    /// Users of the cluster, or machines in the fleet
    #[arg(long, default_value_t = 40)]
    size: u16,
    /// When the trace ends [default: now]
    #[arg(long, value_name = "TIME")]
    end: Option<Time>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    let recipe = Recipe {
        end: flags.end.unwrap_or_else(Time::now).0,
        days: flags.days.into(),
        size: flags.size.into(),
        seed: flags.seed,
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    let written = match flags.kind {
        Kind::Jobs => synthetic::jobs(&recipe, &mut out),
        Kind::Metrics => synthetic::metrics(&recipe, &mut out),
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
