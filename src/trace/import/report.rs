//! What an import kept, what it rejected and what it assumed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Format;
use crate::error::{Result, listed, refuse};
use crate::trace::time::{DAY, Time};

const PROBLEMS_SHOWN: usize = 20;
const YEAR: i64 = 365 * DAY;
/// Rows this many years from all the others come from a bad clock.
const STRAY_YEARS: i64 = 5;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Findings {
    pub format: Format,
    /// How many rows could not be used.
    pub rejected: usize,
    /// The first 20 rejected rows.
    pub problems: Vec<Rejection>,
    /// How many rows repeat the key of another, and were merged with it.
    #[serde(default)]
    pub repeats: usize,
    /// How often a series has no row for more than one and a half sampling intervals.
    #[serde(default)]
    pub gaps: usize,
    /// How many cells of metrics hold no value.
    #[serde(default)]
    pub missing: usize,
    /// What the times were read as: `dates`, `seconds`, `milliseconds` and so on.
    #[serde(default)]
    pub time_unit: Option<String>,
    /// What each column of the file was taken for, by its header.
    #[serde(default)]
    pub roles: BTreeMap<String, String>,
    /// What else was assumed or changed in reading.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rejection {
    /// The file's name, in an upload of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u64,
    pub reason: String,
}

/// Counts rows while files are read.
#[derive(Default)]
pub struct Tally {
    file: Option<String>,
    /// How many samples have been numbered, in a file whose lines say nothing.
    numbered: u64,
    rejected: usize,
    problems: Vec<Rejection>,
    repeats: usize,
    gaps: usize,
    pub missing: usize,
    pub time_unit: Option<&'static str>,
    roles: BTreeMap<String, String>,
    notes: Vec<String>,
    /// Notes that begin with a count.
    counts: Vec<(&'static str, usize)>,
    /// For each year: how many rows fall in it, and where the first one is.
    years: BTreeMap<i64, (usize, Rejection)>,
}

impl Tally {
    pub fn begin_file(&mut self, file: Option<&str>) {
        (self.file, self.numbered) = (file.map(String::from), 0);
    }

    /// The next sample's number, which stands in for its line.
    pub fn next_line(&mut self) -> u64 {
        self.numbered += 1;
        self.numbered
    }

    pub fn kept(&self) -> usize {
        self.years.values().map(|(count, _)| count).sum()
    }

    pub fn keep(&mut self, line: u64, time: i64) {
        let first = || {
            let reason = format!("{} is years away from the other rows", Time(time));
            (0, Rejection { file: self.file.clone(), line, reason })
        };
        self.years.entry(time.div_euclid(YEAR)).or_insert_with(first).0 += 1;
    }

    pub fn reject(&mut self, line: u64, reason: String) {
        self.add_rejected(1, Rejection { file: self.file.clone(), line, reason });
    }

    fn add_rejected(&mut self, rows: usize, problem: Rejection) {
        self.rejected += rows;
        if self.problems.len() < PROBLEMS_SHOWN {
            self.problems.push(problem);
        }
    }

    pub fn first_problem(&self) -> Option<&Rejection> {
        self.problems.first()
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if self.notes.len() < PROBLEMS_SHOWN && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Adds one to the count that a note begins with.
    pub fn count(&mut self, what: &'static str) {
        match self.counts.iter_mut().find(|(known, _)| *known == what) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((what, 1)),
        }
    }

    pub fn role(&mut self, header: &str, role: &str) {
        if !header.is_empty() {
            self.roles.insert(header.into(), role.into());
        }
    }

    pub fn leave_out(&mut self, what: &str, names: Vec<impl AsRef<str>>) {
        if !names.is_empty() {
            self.note(format!("{what} were left out: {}", listed(names)));
        }
    }

    pub fn repeats(&mut self, rows: usize, key: &str) {
        self.repeats = rows;
        if rows > 0 {
            self.note(format!("{rows} rows repeat {key}; the last was kept"));
        }
    }

    /// Takes the gaps' lengths in seconds.
    pub fn gaps(&mut self, gaps: impl Iterator<Item = i64>) {
        if let Some(longest) = gaps.inspect(|_| self.gaps += 1).max() {
            self.note(format!("gaps between rows are missing, not zero; the longest is {longest} s"));
        }
    }

    /// Whether the file is mostly unreadable, and would pass for a small trace.
    pub fn is_failing(&self) -> bool {
        self.rejected > 0 && self.rejected >= self.kept()
    }

    /// Rejects the few rows that lie years from the rest, and returns the range of seconds to keep.
    pub fn reject_strays(&mut self) -> Range<i64> {
        let years: Vec<_> = self.years.iter().map(|(&year, (count, _))| (year, *count)).collect();
        let rows = |era: &[(i64, usize)]| era.iter().map(|(_, count)| count).sum::<usize>();
        let main = years.chunk_by(|a, b| b.0 - a.0 <= STRAY_YEARS).max_by_key(|era| rows(era));
        let Some(main) =
            main.filter(|main| rows(&years) - rows(main) <= (rows(main) / 100).max(rows(main).min(2) / 2))
        else {
            return i64::MIN..i64::MAX;
        };
        let kept = main[0].0..main[main.len() - 1].0 + 1;
        for (year, _) in years.iter().filter(|(year, _)| !kept.contains(year)) {
            if let Some((rows, problem)) = self.years.remove(year) {
                self.add_rejected(rows, problem);
            }
        }
        kept.start * YEAR..kept.end * YEAR
    }

    pub fn finish(self, format: Format) -> Result<Findings> {
        if self.is_failing() {
            let reasons = self
                .problems
                .iter()
                .take(3)
                .map(|problem| format!("line {}: {}", problem.line, problem.reason));
            refuse!(
                InvalidFile,
                "{} of {} rows could not be used, so nothing was stored. Correct them and upload again. {}",
                self.rejected,
                self.rejected + self.kept(),
                reasons.collect::<Vec<_>>().join("; ")
            );
        }
        let Self { rejected, problems, repeats, gaps, missing, roles, mut notes, .. } = self;
        notes.extend(self.counts.iter().map(|(what, count)| format!("{count} {what}")));
        let time_unit = self.time_unit.map(String::from);
        Ok(Findings { format, rejected, problems, repeats, gaps, missing, time_unit, roles, notes })
    }
}
