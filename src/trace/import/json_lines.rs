//! JSON Lines as a table: an object a row, with a nested key as `outer.inner`.

use std::collections::HashMap;

use csv::StringRecord;
use serde_json::{Map, Value};

use super::report::Tally;
use super::source::{Allowance, Source, Text, cut_off};
use super::table::{Line, MAX_COLUMNS, Rows, Table};
use crate::error::{Result, refuse};

type Object = Map<String, Value>;

/// The columns are the keys at the beginning of the file.
pub fn table<'a>(source: Source<'a>, allowance: &'a Allowance) -> Result<Table<'a>> {
    let (mut headers, mut columns) = (Vec::new(), HashMap::new());
    for object in source.lines().filter_map(|line| serde_json::from_slice(line).ok()) {
        flatten("", object, &mut |key, _| {
            if headers.len() <= MAX_COLUMNS && !columns.contains_key(&key) {
                columns.insert(key.clone(), headers.len());
                headers.push(key);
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

fn flatten(prefix: &str, object: Object, visit: &mut impl FnMut(String, String)) {
    for (key, value) in object {
        let key = if prefix.is_empty() { key } else { format!("{prefix}.{key}") };
        match value {
            // A long key is repeated for everything within it.
            Value::Object(inner) if key.len() < 200 => flatten(&key, inner, visit),
            Value::String(text) => visit(key, text),
            Value::Null => visit(key, String::new()),
            other => visit(key, other.to_string()),
        }
    }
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
        let object = match serde_json::from_slice(&self.line) {
            Ok(object) => object,
            Err(error) if error.is_eof() && self.text.stops_mid_line() => return Err(cut_off(number)),
            Err(_) => {
                return Ok(Some(Line { number, broken: Some("it is not a JSON object in UTF-8".into()) }));
            }
        };
        // A key that a line lacks takes up a cell all the same.
        self.allowance.spend(self.columns.len().saturating_sub(self.line.len()) as u64)?;
        let mut row = vec![String::new(); self.columns.len()];
        flatten("", object, &mut |key, cell| match self.columns.get(&key) {
            Some(&column) => row[column] = cell,
            None if self.late.len() < 100 && !self.late.contains(&key) => self.late.push(key),
            None => {}
        });
        cells.extend(row);
        Ok(Some(Line { number, broken: None }))
    }

    fn report(&self, tally: &mut Tally) {
        tally.leave_out("keys that are not in the first 4 MiB", self.late.clone());
    }
}
