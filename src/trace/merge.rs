//! Which of two uploads' records to believe.

use std::collections::{HashMap, VecDeque};

use arrow_array::RecordBatch;

use crate::trace::records::{Life, PROCESSORS, Records};
use crate::trace::timeline::{self, Pick, Rules};

pub struct RecordRules;

#[derive(Clone, Copy)]
struct Row<'a> {
    pick: Pick,
    id: Option<&'a str>,
    life: Life,
    size: Option<u64>,
    known_at: i64,
}

fn rows<'a>(blocks: &'a [RecordBatch], group: &[Pick]) -> Vec<Row<'a>> {
    let mut rows = Vec::with_capacity(group.len());
    for run in group.chunk_by(|a, b| a.0 == b.0) {
        let block = &blocks[run[0].0];
        let records = Records::new(block);
        let (ids, sizes, known_at) =
            (records.label("job_id"), records.number(PROCESSORS), timeline::known_at(block));
        rows.extend(run.iter().map(|&pick @ (_, row)| Row {
            pick,
            id: ids.get(row),
            life: records.life(row),
            size: sizes.get(row).map(f64::to_bits),
            known_at: known_at[row],
        }));
    }
    rows
}

impl Rules for RecordRules {
    fn settle(blocks: &[RecordBatch], first_new: usize, group: &mut Vec<Pick>) {
        if group.iter().all(|pick| pick.0 < first_new) || group.iter().all(|pick| pick.0 >= first_new) {
            return;
        }
        let mut rows = rows(blocks, group);
        rows.sort_by_key(|row| row.id);
        group.clear();
        for key in rows.chunk_by(|a, b| a.id == b.id) {
            let (stored, arrived) = key.iter().partition(|row| row.pick.0 < first_new);
            Tasks { stored, arrived, kept: group }.settle();
        }
    }

    fn reach(block: &RecordBatch) -> i64 {
        let records = Records::new(block);
        records.rows().map(|row| records.life(row).reach()).max().unwrap_or(i64::MIN)
    }
}

/// Keeps one of the rows that share a job id, for formats whose ids name one task each: the one that has got
/// furthest, and then the last.
pub fn drop_repeats(blocks: &[RecordBatch], group: &mut Vec<Pick>) {
    let mut ids = Vec::with_capacity(group.len());
    for run in group.chunk_by(|a, b| a.0 == b.0) {
        let records = Records::new(&blocks[run[0].0]);
        let labels = records.label("job_id");
        ids.extend(run.iter().map(|&pick| {
            let life = records.life(pick.1);
            (labels.get(pick.1), life.open, life.open && life.start.is_none(), std::cmp::Reverse(pick))
        }));
    }
    ids.sort_unstable();
    ids.dedup_by(|a, b| a.0.is_some() && a.0 == b.0);
    *group = ids.into_iter().map(|(.., pick)| pick.0).collect();
    group.sort_unstable();
}

/// The rows of one key. Array tasks share a key, so only their times tell which is which.
struct Tasks<'a, 'b> {
    stored: Vec<Row<'a>>,
    arrived: Vec<Row<'a>>,
    kept: &'b mut Vec<Pick>,
}

/// What two rows must share to be the same task. `None` takes no part.
type Likeness = Option<(Option<i64>, Option<i64>, Option<u64>)>;

impl Tasks<'_, '_> {
    fn settle(mut self) {
        if let ([stored], [arrived]) = (&self.stored[..], &self.arrived[..])
            && stored.id.is_some()
        {
            return self.kept.push(winner(stored, arrived));
        }
        let same_count = self.stored.len() == self.arrived.len();
        // From the surest sign of being one task to the weakest; first among tasks of one size.
        for sized in [true, false] {
            let size = |row: &Row| row.size.filter(|_| sized);
            let whole = |row: &Row| Some((row.life.start, row.life.end, size(row)));
            let started = |row: &Row| row.life.start.map(|start| (Some(start), None, size(row)));
            let running = |row: &Row| started(row).filter(|_| row.life.end.is_none());
            let any = |row: &Row| Some((None, None, size(row)));
            let queued = |row: &Row| any(row).filter(|_| row.life.start.is_none() && row.life.end.is_none());
            self.pair(whole, whole);
            self.pair(running, started);
            self.pair(started, running);
            self.pair(queued, any);
            self.pair(any, queued);
            if same_count {
                // The whole array again, with corrected ends.
                self.pair(started, started);
            }
        }
        self.kept.extend(self.stored.iter().chain(&self.arrived).map(|row| row.pick));
    }

    fn pair(&mut self, of_stored: impl Fn(&Row) -> Likeness, of_arrived: impl Fn(&Row) -> Likeness) {
        if self.stored.is_empty() || self.arrived.is_empty() {
            return;
        }
        let mut waiting: HashMap<Likeness, VecDeque<Row>> = HashMap::new();
        for row in self.stored.drain(..) {
            waiting.entry(of_stored(&row)).or_default().push_back(row);
        }
        self.arrived.retain(|arrived| {
            let stored =
                of_arrived(arrived).and_then(|likeness| waiting.get_mut(&Some(likeness))?.pop_front());
            self.kept.extend(stored.map(|stored| winner(&stored, arrived)));
            stored.is_none()
        });
        self.stored.extend(waiting.into_values().flatten());
        self.stored.sort_unstable_by_key(|row| row.pick);
    }
}

/// A finished record beats an unfinished one; then the later `as_of` wins, and then the later upload.
fn winner(stored: &Row, arrived: &Row) -> Pick {
    let rank = |row: &Row| (!row.life.open, row.known_at);
    if rank(arrived) >= rank(stored) { arrived.pick } else { stored.pick }
}
