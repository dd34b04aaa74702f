//! Columns of text. Most repeat a few users, queues or states, so in memory those hold a small code a row.

use std::sync::Arc;

use arrow_array::builder::StringDictionaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt16Type;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, UInt16Array};

use crate::trace::timeline;

/// A block with more different labels than this, as of job ids, gains nothing from codes.
const MAX_CODES: u16 = 1024;

/// A view of a column of text, or of none.
#[derive(Clone, Copy, Default)]
pub struct Label<'a> {
    texts: Option<&'a StringArray>,
    /// Each row's place among the texts, where they are not one a row.
    codes: Option<&'a UInt16Array>,
}

impl<'a> Label<'a> {
    pub fn of(column: &'a ArrayRef) -> Option<Self> {
        let coded = column.as_dictionary_opt::<UInt16Type>();
        let texts = coded.map_or(column, |coded| coded.values()).as_string_opt()?;
        Some(Self { texts: Some(texts), codes: coded.map(|coded| coded.keys()) })
    }

    pub fn get(&self, row: usize) -> Option<&'a str> {
        let place =
            self.codes.map_or(Some(row), |codes| codes.is_valid(row).then(|| codes.value(row).into()))?;
        self.texts.filter(|texts| texts.is_valid(place)).map(|texts| texts.value(place))
    }
}

/// A column in whichever form is smaller.
pub fn pack<T: AsRef<str>>(labels: impl ExactSizeIterator<Item = Option<T>> + Clone) -> ArrayRef {
    let mut coded = StringDictionaryBuilder::<UInt16Type>::with_capacity(labels.len(), 16, 128);
    for label in labels.clone() {
        match label.map(|label| coded.append(label)) {
            None => coded.append_null(),
            Some(Ok(..MAX_CODES)) => {}
            Some(_) => return plain(labels),
        }
    }
    Arc::new(coded.finish())
}

/// A column with its text in every row.
pub fn plain<T: AsRef<str>>(labels: impl Iterator<Item = Option<T>>) -> ArrayRef {
    let mut texts: StringArray = labels.collect();
    texts.shrink_to_fit();
    Arc::new(texts)
}

/// A block with each column of text made anew, from its name and its rows.
pub fn rewrite(block: &RecordBatch, new: impl Fn(&str, &[Option<&str>]) -> ArrayRef) -> RecordBatch {
    timeline::block(timeline::columns(block).map(|(name, column)| match Label::of(column) {
        Some(label) => (name, new(name, &(0..column.len()).map(|row| label.get(row)).collect::<Vec<_>>())),
        None => (name, column.clone()),
    }))
}

/// A block as it is held in memory.
pub fn packed(block: &RecordBatch) -> RecordBatch {
    rewrite(block, |_, labels| pack(labels.iter().copied()))
}

/// A block as it is stored.
pub fn unpacked(block: &RecordBatch) -> RecordBatch {
    rewrite(block, |_, labels| plain(labels.iter().copied()))
}
