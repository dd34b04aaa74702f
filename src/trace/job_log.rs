//! A trace with one record a job.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::RecordBatch;

use crate::error::{Result, listed, refuse};
use crate::trace::coverage::Coverage;
use crate::trace::load::{Load, LoadSum, Measure};
use crate::trace::merge::RecordRules;
use crate::trace::records::{self, Content, PROCESSORS, RUN_TIME, Records, WAIT_TIME};
use crate::trace::series::{Grid, Series};
use crate::trace::timeline::{Timeline, times};

#[derive(Debug, Clone, Default)]
pub struct JobLog {
    timeline: Timeline,
    coverage: Coverage,
    columns: BTreeMap<String, Content>,
    had_open: bool,
}

impl JobLog {
    /// Merges in the arranged records of an upload whose header named `times`.
    pub fn upsert(&mut self, blocks: &[RecordBatch], named: &[String], since: Option<i64>, as_of: i64) {
        self.timeline.upsert::<RecordRules>(blocks, as_of);
        self.coverage.add(since, blocks.first().map(|block| times(block)[0]), as_of);
        let has_open = |records: Records| records.rows().any(|row| records.life(row).open);
        self.had_open = self.had_open || blocks.iter().map(Records::new).any(has_open);
        // A start or end column counts even while it is empty, which means "not yet".
        let named = named.iter().filter(|name| ["start", "end"].contains(&name.as_str()));
        self.columns.extend(named.map(|name| (name.clone(), Content::Time)));
        for (name, content) in blocks.iter().flat_map(records::contents) {
            if !self.columns.contains_key(name) {
                self.columns.insert(name.into(), content);
            }
        }
    }

    pub fn records(&self) -> usize {
        self.timeline.rows()
    }

    /// The span from the first submit to the last.
    pub fn span(&self) -> Option<(i64, i64)> {
        self.timeline.first().zip(self.timeline.last())
    }

    /// Where the log's series begin.
    pub fn start(&self) -> Option<i64> {
        self.coverage.start()
    }

    pub fn columns(&self) -> &BTreeMap<String, Content> {
        &self.columns
    }

    /// Whether its records have ends, and no upload has ever had one that was queued or running.
    pub fn is_of_finished_jobs(&self) -> bool {
        self.columns.contains_key("end") && !self.had_open
    }

    /// The numeric attributes of the records. Identifiers are labels, so never among them.
    pub fn attributes(&self) -> Vec<&str> {
        let has = |name: &str| self.columns.contains_key(name);
        let derived = [(WAIT_TIME, has("start")), (RUN_TIME, has("start") && has("end"))];
        let stored = self.columns.iter().filter(|(_, content)| **content == Content::Number);
        let derived = derived.into_iter().filter(|&(name, possible)| possible && !has(name));
        stored.map(|(name, _)| name.as_str()).chain(derived.map(|(name, _)| name)).collect()
    }

    /// The blocks that may hold a record that was submitted, queued or running in a range of time.
    pub fn touching(&self, range: Range<i64>) -> impl DoubleEndedIterator<Item = Records<'_>> + Clone {
        self.timeline.touching(range).map(Records::new)
    }

    pub fn all(&self) -> impl Iterator<Item = Records<'_>> + Clone {
        self.touching(i64::MIN..i64::MAX)
    }

    /// Refuses a load that the log lacks the columns for.
    pub fn check(&self, load: &Load) -> Result<()> {
        let lacking: Vec<_> =
            load.measure.needs().iter().filter(|name| !self.columns.contains_key(**name)).collect();
        if !lacking.is_empty() {
            refuse!(
                InvalidField,
                "target `{}` needs the columns {}, which this trace lacks: export them, or use `arrivals`",
                load.measure.name(),
                listed(lacking)
            );
        }
        if load.resource != Load::COUNT && !self.attributes().contains(&load.resource.as_str()) {
            let missing = if load.resource == PROCESSORS {
                "size: add a `processors` column"
            } else {
                "such `resource`"
            };
            let offered = listed(self.attributes().into_iter().chain([Load::COUNT]));
            refuse!(
                InvalidField,
                "this trace's records have no {missing}; `resource` can be one of {offered}"
            );
        }
        Ok(())
    }

    pub fn series(&self, load: &Load, grid: Grid) -> Series {
        let mut sum = LoadSum::new(load.measure, grid);
        for records in self.touching(grid.start..grid.end()) {
            let amounts = load.amounts(&records);
            records.rows().for_each(|row| sum.add(records.life(row), amounts(row)));
        }
        self.observe(sum)
    }

    /// The values of a text column among the records submitted in a period, from the one with the most load,
    /// each with its share of the records.
    pub fn labels_by_load(&self, column: &str, load: &Load, period: Range<i64>) -> Vec<(String, f64)> {
        let (mut totals, mut count) = (BTreeMap::<&str, (f64, f64)>::new(), 0.0);
        for records in self.touching(period.clone()) {
            let (labels, amounts) = (records.label(column), load.amounts(&records));
            for row in records.submitted(&period) {
                count += 1.0;
                let Some(label) = labels.get(row) else { continue };
                let (life, total) = (records.life(row), totals.entry(label).or_default());
                let held = if load.measure == Measure::Arrivals {
                    1
                } else {
                    life.reach().min(period.end) - life.submit
                };
                *total = (total.0 + amounts(row) * held as f64, total.1 + 1.0);
            }
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        totals.into_iter().map(|(label, (_, records))| (label.into(), records / count)).collect()
    }

    /// The steps of a sum that uploads cover.
    pub fn observe(&self, sum: LoadSum) -> Series {
        let grid = sum.grid();
        let covered = |index| self.coverage.covers(grid.time(index)..grid.time(index + 1));
        let values = sum.finish().enumerate().map(|(index, value)| covered(index).then_some(value));
        Series::new(grid.start, grid.step, values)
    }
}
