//! Slurm's own ways to write counts, memory, resources and ranges of tasks.

use crate::error::quoted;
use crate::trace::import::numbers::is_blank;
use crate::trace::import::table::Fault;

/// A number whose suffix is a power of 1,024. `bare` is the power that one with no suffix has.
fn scaled(text: &str, bare: i32) -> Result<f64, Fault> {
    let suffix = text.chars().last().and_then(|suffix| "KMGTP".find(suffix));
    let (digits, power) = suffix.map_or((text, bare), |index| (&text[..text.len() - 1], index as i32 + 1));
    let number = digits.parse::<f64>().ok().map(|number| number * 1024_f64.powi(power));
    let number = number.filter(|number| (0.0..1e18).contains(number));
    number.ok_or_else(|| Fault::Row(format!("{} is not an amount", quoted(text))))
}

/// A count of CPUs or nodes, where 2,048 may be `2K`. Of a range, as in `--nodes=2-4`, it is the least.
pub fn count(cell: &str) -> Result<Option<f64>, Fault> {
    let least = cell.split('-').next().unwrap_or(cell);
    if is_blank(least) { Ok(None) } else { scaled(least, 0).map(|count| Some(count.round())) }
}

pub enum Per {
    Cpu,
    Node,
    Job,
}

/// `ReqMem` in bytes. Zero asks for all that a node has, which is unknown.
pub fn memory(cell: &str) -> Result<Option<(f64, Per)>, Fault> {
    if is_blank(cell) {
        return Ok(None);
    }
    let (amount, per) = match (cell.strip_suffix('c'), cell.strip_suffix('n')) {
        (Some(amount), _) => (amount, Per::Cpu),
        (_, Some(amount)) => (amount, Per::Node),
        _ => (cell.trim_end_matches('?'), Per::Job),
    };
    Ok(Some((scaled(amount, 2)?, per)).filter(|(bytes, _)| *bytes > 0.0))
}

/// What a list such as `cpu=4,mem=16G,node=1,gres/gpu=2` gives the whole job.
#[derive(Default)]
pub struct Tres {
    pub cpus: Option<f64>,
    pub memory: Option<f64>,
    pub nodes: Option<f64>,
    pub gpus: Option<f64>,
}

impl Tres {
    pub fn read(cell: &str) -> Result<Option<Self>, Fault> {
        let (mut tres, mut typed_gpus) = (Self::default(), 0.0);
        for (name, amount) in cell.split(',').filter_map(|pair| pair.split_once('=')) {
            match name {
                "cpu" => tres.cpus = count(amount)?.filter(|&cpus| cpus > 0.0),
                "node" => tres.nodes = count(amount)?,
                "mem" => tres.memory = memory(amount)?.map(|(bytes, _)| bytes),
                "gres/gpu" => tres.gpus = count(amount)?,
                _ if name.starts_with("gres/gpu:") => typed_gpus += scaled(amount, 0)?,
                _ => {}
            }
        }
        // The GPUs of each type are among `gres/gpu` too.
        Ok(cell.contains('=').then_some(Self { gpus: tres.gpus.or(Some(typed_gpus)), ..tres }))
    }
}

/// The GPUs in a list such as `gpu:a100:2,mps:100`.
pub fn gpus_per_node(cell: &str) -> f64 {
    let gpus = cell.split(',').filter(|gres| gres.split(':').next() == Some("gpu"));
    gpus.map(|gres| {
        gres.rsplit(':').next().and_then(|count| count.parse::<u16>().ok()).map_or(1.0, f64::from)
    })
    .fold(0.0, |sum, gpus| sum + gpus)
}

/// The tasks in a range such as `1,5-900:5%10]`, where `%10` only limits how many run at once.
pub fn tasks(range: &str, most: usize) -> Result<Vec<u32>, Fault> {
    let unreadable = || {
        let remedy = "set SLURM_BITSTR_LEN=0 if sacct cut it short";
        Fault::Row(format!("the range of tasks {} cannot be read: {remedy}", quoted(range)))
    };
    let list = range.strip_suffix(']').and_then(|list| list.split('%').next()).ok_or_else(unreadable)?;
    let mut tasks = Vec::new();
    for part in list.split(',') {
        let (span, step) = part.split_once(':').unwrap_or((part, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let (Ok(first), Ok(last), Ok(step @ 1..)) = (first.parse::<u32>(), last.parse(), step.parse()) else {
            return Err(unreadable());
        };
        if first > last {
            return Err(unreadable());
        }
        if (last - first) as usize / step >= most - tasks.len() {
            return Err(Fault::File(
                "the ranges of array tasks come to over a million: send the log in parts".into(),
            ));
        }
        tasks.extend((first..=last).step_by(step));
    }
    Ok(tasks)
}
