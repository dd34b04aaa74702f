//! Rows in time order, held as immutable Arrow blocks.
//!
//! An upsert replaces only the blocks that it touches, so its cost does not grow with the trace,
//! and a clone is a cheap snapshot for a reader.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use arrow_select::interleave::interleave;

use crate::trace::labels::{self, Label};

pub const BLOCK_ROWS: usize = 4096;

/// The column that holds the `as_of` of each row's upload.
const KNOWN_AT: &str = "#known_at";

/// A row of one of several blocks: the block's index and the row's.
pub type Pick = (usize, usize);

/// Builds a block. The first column is its time.
pub fn block<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    let (fields, arrays): (Vec<_>, Vec<_>) = columns
        .into_iter()
        .map(|(name, array)| (Field::new(name, array.data_type().clone(), true), array))
        .unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).expect("columns have one length")
}

pub fn columns(block: &RecordBatch) -> impl Iterator<Item = (&str, &ArrayRef)> {
    block.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(block.columns())
}

/// Two uploads may give one name to text and to numbers, so a column is its name and its type.
pub fn column<'a, T: Array + 'static>(block: &'a RecordBatch, name: &str) -> Option<&'a T> {
    columns(block).find_map(|(own, array)| (own == name).then(|| array.as_any().downcast_ref()).flatten())
}

pub fn times(block: &RecordBatch) -> &[i64] {
    block.column(0).as_primitive::<Int64Type>().values()
}

pub fn known_at(block: &RecordBatch) -> &[i64] {
    column::<Int64Array>(block, KNOWN_AT).map_or(&[], |column| column.values())
}

/// Copies rows into one block, which has every column of the blocks that they come from.
fn gather(sources: &[RecordBatch], picks: &[Pick]) -> RecordBatch {
    let mut used: BTreeMap<usize, usize> = BTreeMap::new();
    let runs = picks.chunk_by(|a, b| a.0 == b.0);
    runs.for_each(|run| _ = used.insert(run[0].0, 0));
    used.values_mut().enumerate().for_each(|(position, slot)| *slot = position);
    let picks: Vec<_> = picks.iter().map(|&(source, row)| (used[&source], row)).collect();
    let sources: Vec<_> = used.keys().map(|&source| &sources[source]).collect();

    // Text is one kind of column, whether or not it has codes.
    let kind_of =
        |array: &ArrayRef| Label::of(array).map_or_else(|| array.data_type().clone(), |_| DataType::Utf8);
    let mut fields: Vec<(&str, DataType)> = Vec::new();
    for field in sources.iter().flat_map(|source| columns(source)).map(|(name, array)| (name, kind_of(array)))
    {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    block(fields.into_iter().map(|(name, kind)| {
        let of = |source: &RecordBatch| {
            let found = columns(source).find(|(own, array)| *own == name && kind_of(array) == kind);
            found.map_or_else(|| new_null_array(&kind, source.num_rows()), |(_, array)| array.clone())
        };
        let arrays: Vec<_> = sources.iter().map(|source| of(source)).collect();
        if let Some(texts) = arrays.iter().map(Label::of).collect::<Option<Vec<_>>>() {
            return (name, labels::pack(picks.iter().map(|&(source, row)| texts[source].get(row))));
        }
        let arrays: Vec<_> = arrays.iter().map(AsRef::as_ref).collect();
        (name, interleave(&arrays, &picks).expect("arrays have one type"))
    }))
}

/// Puts rows in time order and cuts them into blocks, never between two rows of one time.
///
/// `settle` sees each group of rows that share a time, in the order given, and removes those to drop.
pub fn arrange(
    mut sources: Vec<RecordBatch>,
    mut settle: impl FnMut(&[RecordBatch], &mut Vec<Pick>),
) -> Vec<RecordBatch> {
    let mut order: Vec<(i64, u32, u32)> = Vec::with_capacity(sources.iter().map(RecordBatch::num_rows).sum());
    for (source, block) in sources.iter().enumerate() {
        order.extend(times(block).iter().enumerate().map(|(row, &time)| (time, source as u32, row as u32)));
    }
    order.sort_unstable();

    let mut unread: Vec<usize> = sources.iter().map(RecordBatch::num_rows).collect();
    let (mut blocks, mut picks, mut group, mut spent) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut groups = order.chunk_by(|a, b| a.0 == b.0).peekable();
    // Blocks of equal size keep a run of small appends from leaving a run of tiny blocks.
    let size = order.len().div_ceil(order.len().div_ceil(BLOCK_ROWS).max(1));
    while let Some(rows) = groups.next() {
        group.extend(rows.iter().map(|&(_, source, row)| (source as usize, row as usize)));
        for &(source, _) in &group {
            unread[source] -= 1;
            if unread[source] == 0 {
                spent.push(source);
            }
        }
        if group.len() > 1 {
            settle(&sources, &mut group);
        }
        picks.append(&mut group);
        if picks.len() >= size || groups.peek().is_none() {
            blocks.push(gather(&sources, &picks));
            picks.clear();
            // Letting go of what has been copied keeps a large upload from being in memory twice.
            spent
                .drain(..)
                .for_each(|source| sources[source] = RecordBatch::new_empty(Arc::new(Schema::empty())));
        }
    }
    blocks
}

/// Keeps the rows of arranged blocks whose time is in a range.
pub fn clip(blocks: Vec<RecordBatch>, range: &Range<i64>) -> Vec<RecordBatch> {
    let clipped = blocks.into_iter().map(|block| {
        let [from, to] =
            [range.start, range.end].map(|edge| times(&block).partition_point(|&time| time < edge));
        block.slice(from, to - from)
    });
    clipped.filter(|block| block.num_rows() > 0).collect()
}

#[derive(Debug)]
struct Block {
    rows: RecordBatch,
    first: i64,
    last: i64,
    /// The latest time on which any of the rows has a bearing.
    reach: i64,
}

/// What differs between records and samples.
pub trait Rules {
    /// Removes from a group of rows with one time those that others supersede.
    /// Rows of blocks before `first_new` were stored, and the rest have just arrived.
    fn settle(blocks: &[RecordBatch], first_new: usize, group: &mut Vec<Pick>);

    fn reach(block: &RecordBatch) -> i64;
}

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    blocks: Vec<Arc<Block>>,
}

impl Timeline {
    pub fn rows(&self) -> usize {
        self.blocks.iter().map(|block| block.rows.num_rows()).sum()
    }

    pub fn first(&self) -> Option<i64> {
        self.blocks.first().map(|block| block.first)
    }

    pub fn last(&self) -> Option<i64> {
        self.blocks.last().map(|block| block.last)
    }

    /// The blocks that may have a bearing on a range of time.
    pub fn touching(&self, range: Range<i64>) -> impl DoubleEndedIterator<Item = &RecordBatch> + Clone {
        let begun = &self.blocks[..self.blocks.partition_point(|block| block.first < range.end)];
        begun.iter().filter(move |block| block.reach >= range.start).map(|block| &block.rows)
    }

    /// Drops the rows before a time.
    pub fn forget_before(&mut self, time: i64) {
        self.blocks.retain(|block| block.last >= time);
        if let Some(block) = self.blocks.first_mut().filter(|block| block.first < time) {
            let rows = clip(vec![block.rows.clone()], &(time..i64::MAX)).remove(0);
            *block = Arc::new(Block { first: times(&rows)[0], rows, ..**block });
        }
    }

    /// Merges in the arranged blocks of one upload.
    pub fn upsert<R: Rules>(&mut self, arrived: &[RecordBatch], as_of: i64) {
        let longest = arrived.iter().map(RecordBatch::num_rows).max().unwrap_or(0);
        let stamps = Int64Array::from_value(as_of, longest);
        for mut rest in arrived.iter().cloned() {
            while rest.num_rows() > 0 {
                // Each stored block takes the new rows from its own first time to the next block's.
                let home =
                    self.blocks.partition_point(|block| block.first <= times(&rest)[0]).saturating_sub(1);
                let border = self.blocks.get(home + 1).map_or(i64::MAX, |next| next.first);
                let count = times(&rest).partition_point(|&time| time < border);
                let head = rest.slice(0, count);
                let stamp = (KNOWN_AT, Arc::new(stamps.slice(0, count)) as ArrayRef);
                let stamped = block(columns(&head).map(|(name, array)| (name, array.clone())).chain([stamp]));
                self.merge::<R>(home, stamped);
                rest = rest.slice(count, rest.num_rows() - count);
            }
        }
    }

    fn merge<R: Rules>(&mut self, home: usize, new: RecordBatch) {
        let (replaced, merged) = match self.blocks.get(home) {
            None => (home..home, vec![new]),
            Some(old) if old.last < times(&new)[0] && old.rows.num_rows() + new.num_rows() > BLOCK_ROWS => {
                (home + 1..home + 1, vec![new])
            }
            Some(old) => (
                home..home + 1,
                arrange(vec![old.rows.clone(), new], |blocks, group| R::settle(blocks, 1, group)),
            ),
        };
        let merged = merged.into_iter().map(|rows| {
            let (first, last) = (times(&rows)[0], times(&rows)[rows.num_rows() - 1]);
            Arc::new(Block { first, last, reach: R::reach(&rows), rows })
        });
        self.blocks.splice(replaced, merged);
    }
}
