//! What an import kept, what it rejected and what it assumed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Format;
use crate::error::{Result, refuse};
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
    /// What was assumed or changed in reading.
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
    pub file: Option<String>,
    rejected: usize,
    problems: Vec<Rejection>,
    notes: Vec<String>,
    /// For each year: how many rows fall in it, and where the first one is.
    years: BTreeMap<i64, (usize, Rejection)>,
}

impl Tally {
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
        self.count(1, Rejection { file: self.file.clone(), line, reason });
    }

    fn count(&mut self, rows: usize, problem: Rejection) {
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
                self.count(rows, problem);
            }
        }
        kept.start * YEAR..kept.end * YEAR
    }

    /// Refuses a file that is mostly unreadable, which would otherwise pass for a small trace.
    pub fn finish(self, format: Format) -> Result<Findings> {
        if self.rejected > 0 && self.rejected >= self.kept() {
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
        Ok(Findings { format, rejected: self.rejected, problems: self.problems, notes: self.notes })
    }
}
