//! JSON Lines as a table: an object a row, with a nested key as `outer.inner`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use csv::StringRecord;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::report::Tally;
use super::source::{Allowance, Source, Text, cut_off};
use super::table::{Line, MAX_COLUMNS, Rows, Table};
use crate::error::{Result, refuse};

/// A string, which is copied only if it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Words<'a>(#[serde(borrow)] Cow<'a, str>);

type Object<'a> = BTreeMap<Words<'a>, &'a RawValue>;

/// The columns are the keys at the beginning of the file.
pub fn table<'a>(source: Source<'a>, allowance: &'a Allowance) -> Result<Table<'a>> {
    let (mut headers, mut columns) = (Vec::new(), HashMap::new());
    for object in source.lines().filter_map(|line| serde_json::from_slice(line).ok()) {
        _ = flatten("", object, &mut |key, _| {
            if headers.len() <= MAX_COLUMNS && !columns.contains_key(key) {
                columns.insert(key.to_owned(), headers.len());
                headers.push(key.to_owned());
            }
        });
    }
    if headers.is_empty() {
        refuse!(
            InvalidFile,
            "the JSON is not a Prometheus reply, sacct's output, or an object a line: \
             turn an array into lines with `jq -c '.[]'`"
        );
    }
    Table::new(
        headers,
        Objects { text: source.into_text(), allowance, columns, line: Vec::new(), late: Vec::new() },
    )
}

/// `prefix` ends with a dot, unless it is empty.
fn flatten<'a>(
    prefix: &str,
    object: Object<'a>,
    visit: &mut impl FnMut(&str, Cow<'a, str>),
) -> serde_json::Result<()> {
    for (Words(key), value) in object {
        let (key, text) =
            (if prefix.is_empty() { key } else { format!("{prefix}{key}").into() }, value.get());
        match text.as_bytes() {
            // A long key is repeated for everything within it.
            [b'{', ..] if key.len() < 200 => flatten(&format!("{key}."), serde_json::from_str(text)?, visit)?,
            [b'"', ..] => visit(&key, serde_json::from_str::<Words>(text)?.0),
            b"null" => visit(&key, "".into()),
            digits if digits.iter().all(u8::is_ascii_digit) => visit(&key, text.into()),
            _ => visit(&key, serde_json::from_str::<Value>(text)?.to_string().into()),
        }
    }
    Ok(())
}

struct Objects<'a> {
    text: Text<'a>,
    allowance: &'a Allowance,
    columns: HashMap<String, usize>,
    line: Vec<u8>,
    /// Some of the keys that came too late to be columns.
    late: Vec<String>,
}

impl Rows for Objects<'_> {
    fn next(&mut self, cells: &mut StringRecord) -> Result<Option<Line>> {
        let Some(number) = self.text.read_line(&mut self.line)? else { return Ok(None) };
        cells.clear();
        // A key that a line lacks takes up a cell all the same.
        self.allowance.spend(self.columns.len().saturating_sub(self.line.len()) as u64)?;
        let mut row = vec![Cow::Borrowed(""); self.columns.len()];
        let mut place = |key: &str, cell| match self.columns.get(key) {
            Some(&column) => row[column] = cell,
            None if self.late.len() < 100 && !self.late.iter().any(|late| late == key) => {
                self.late.push(key.into())
            }
            None => {}
        };
        match serde_json::from_slice(&self.line).and_then(|object| flatten("", object, &mut place)) {
            Ok(()) => {}
            Err(error) if error.is_eof() && self.text.stops_mid_line() => return Err(cut_off(number)),
            Err(_) => {
                return Ok(Some(Line { number, broken: Some("it is not a JSON object in UTF-8".into()) }));
            }
        }
        cells.extend(row.iter().map(AsRef::<str>::as_ref));
        Ok(Some(Line { number, broken: None }))
    }

    fn report(&self, tally: &mut Tally) {
        tally.leave_out("keys that are not in the first 4 MiB", self.late.clone());
    }
}
