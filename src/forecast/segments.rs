//! A data set's segments: finding them, and dividing or matching data by them.

use crate::error::Result;
use crate::extraction::segments::{Match, Segmentation};
use crate::extraction::{sample, window};
use crate::forecast::carry::{self, Ledger, Moment};
use crate::forecast::dataset::Dataset;
use crate::forecast::history::{Channels, WINDOW};
use crate::forecast::spec::{Spec, Task};
use crate::progress::Share;
use crate::trace::Kind;
use crate::trace::job_log::JobLog;
use crate::trace::load::LoadSum;
use crate::trace::records::REQUESTED_TIME;
use crate::trace::series::{Grid, Series};

pub fn find(spec: &Spec, data: &Dataset, share: Share) -> Result<Segmentation> {
    let mut segmentation = cluster(spec, data, share)?;
    segmentation.inherit_ids(&spec.earlier);
    Ok(segmentation)
}

fn cluster(spec: &Spec, data: &Dataset, share: Share) -> Result<Segmentation> {
    let (names, size, period) = (spec.attributes(data.trace)?, sample::DEFAULT_SIZE, data.start()..data.end);
    let sample = match (data.log(), &spec.segment_by) {
        (Some(log), Some(column)) => {
            let load = data.task.target.load()?;
            return Ok(Segmentation::given(
                column,
                log.labels_by_load(column, &load, period),
                spec.max_segments()?,
            ));
        }
        (Some(log), None) => sample::of_records(log, &names, period, size, spec.seed),
        (None, _) => {
            let series: Vec<_> = data.series.iter().map(|(_, channels)| channels.target()).collect();
            sample::of_windows(&series, &names, data.end, size, spec.seed)
        }
    };
    Segmentation::find(
        sample,
        spec.selector,
        spec.max_segments()?,
        spec.seed,
        share.stage("finding segments"),
    )
}

/// The segment of a series' latest window. Those of a job log are of records, not windows, unless there is only one.
pub fn match_window(segmentation: &Segmentation, task: &Task, series: &Series, origin: i64) -> Option<Match> {
    if segmentation.attributes.is_empty() && segmentation.segments.len() == 1 {
        return Some(segmentation.nearest(&[]));
    }
    let window =
        (task.kind == Kind::Metrics).then(|| window::describe(series, series.grid().index(origin)))??;
    let values = segmentation.attributes.iter().map(|name| window.get(name));
    Some(segmentation.nearest(&segmentation.scale(values).collect::<Vec<_>>()))
}

pub struct Division {
    /// One for each segment.
    pub groups: Vec<Group>,
    /// The queue at each origin that was asked for.
    pub moments: Vec<Moment>,
}

/// The records nearest to one segment's centroid.
pub struct Group {
    pub channels: Channels,
    /// How the centroid of its recent records matches, or that of all if none is recent. `None` if it has none.
    pub found: Option<Match>,
}

#[derive(Clone, Default)]
struct Mean {
    sum: Vec<f64>,
    count: f64,
}

impl Mean {
    fn add(&mut self, point: &[f64]) {
        self.sum.resize(point.len(), 0.0);
        self.sum.iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
        self.count += 1.0;
    }

    fn get(&self) -> Option<Vec<f64>> {
        (self.count > 0.0).then(|| self.sum.iter().map(|sum| sum / self.count).collect())
    }
}

/// Divides the records known at the grid's end, and replays them to each of some ascending origins.
pub fn divide(
    log: &JobLog,
    segmentation: &Segmentation,
    task: &Task,
    grid: Grid,
    origins: &[i64],
) -> Result<Division> {
    let cohorts = carry::COHORTS.max(4 * carry::COHORTS / segmentation.segments.len());
    let (recent, mut ledger) = (grid.last(WINDOW as usize).start, Ledger::new(origins, cohorts));
    let remembered = origins.first().map_or(i64::MAX, |first| first - carry::MEMORY);
    let loads = task.channels().map(|target| target.load()).collect::<Result<Vec<_>>>()?;
    let sums: Vec<_> = loads.iter().map(|load| LoadSum::new(load.measure, grid)).collect();
    let mut groups = vec![(sums, Mean::default(), Mean::default()); segmentation.segments.len()];

    let (mut values, mut point, mut segment) = (Vec::new(), Vec::new(), 0);
    for records in log.touching(grid.start..grid.end()) {
        let attributes: Vec<_> = segmentation.attributes.iter().map(|name| records.number(name)).collect();
        let (limits, users) = (records.number(REQUESTED_TIME), records.label("user"));
        let given = segmentation.given.as_ref().map(|given| (given, records.label(&given.column)));
        let amounts = loads[0].amounts(&records);
        for row in records.submitted(&(i64::MIN..grid.end())) {
            let life = records.life(row);
            if life.reach() < grid.start {
                continue;
            }
            // Records come in runs of the same request, so most need no scaling or search.
            let own = attributes.iter().map(|attribute| attribute.get(row));
            if let Some((given, labels)) = given {
                segment = given.segment(labels.get(row));
            } else if !own.clone().eq(values.iter().copied()) {
                values.splice(.., own);
                point.splice(.., segmentation.scale(values.iter().copied()));
                segment = segmentation.nearest(&point).segment;
            }
            if life.reach() >= remembered {
                ledger.push(life, amounts(row), limits.get(row), users.get(row).unwrap_or_default(), segment);
            }
            let (sums, lately, earlier) = &mut groups[segment];
            sums.iter_mut().for_each(|sum| sum.add(life, amounts(row)));
            if life.reach() >= recent { lately } else { earlier }.add(&point);
        }
    }
    let group = |(segment, (sums, lately, earlier)): (usize, (Vec<LoadSum>, Mean, Mean))| Group {
        channels: Channels(sums.into_iter().map(|sum| log.observe(sum)).collect()),
        found: lately.get().or_else(|| earlier.get()).map(|centroid| match segmentation.given {
            Some(_) => Match { segment, distance: 0.0, matched: true },
            None => segmentation.nearest(&centroid),
        }),
    };
    Ok(Division { groups: groups.into_iter().enumerate().map(group).collect(), moments: ledger.finish() })
}
