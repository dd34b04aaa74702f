//! The spans of time that uploads have vouched for. Outside them a job log is missing, not idle.

use std::ops::Range;

/// Disjoint spans, in order.
#[derive(Debug, Clone, Default)]
pub struct Coverage(Vec<Range<i64>>);

impl Coverage {
    /// Adds an upload that is complete up to `as_of`, and whose first record is at `first`.
    /// Without `since` it carries on from the upload before it.
    pub fn add(&mut self, since: Option<i64>, first: Option<i64>, as_of: i64) {
        let from = since.unwrap_or_else(|| {
            let before = self.0.iter().rfind(|span| span.start <= as_of);
            let reached = before.map(|span| span.end).filter(|&end| end < as_of);
            reached.or(first).unwrap_or(as_of).min(as_of)
        });
        let mut added = from..as_of;
        self.0.retain(|span| {
            let apart = span.end < added.start || added.end < span.start;
            if !apart {
                added = added.start.min(span.start)..added.end.max(span.end);
            }
            apart
        });
        self.0.insert(self.0.partition_point(|span| span.start < added.start), added);
    }

    pub fn start(&self) -> Option<i64> {
        self.0.first().map(|span| span.start)
    }

    /// Whether a whole step is known. A log's first step counts, although its first record comes partway in.
    pub fn covers(&self, step: Range<i64>) -> bool {
        let index = self.0.partition_point(|span| span.end < step.end);
        self.0
            .get(index)
            .is_some_and(|span| span.start <= step.start || (index == 0 && span.start < step.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn span_between_an_as_of_and_a_later_since_is_missing_until_uploaded() {
        let mut coverage = Coverage::default();
        coverage.add(None, Some(5), 100);
        coverage.add(Some(200), Some(50), 300);
        coverage.add(None, Some(50), 400);
        let known =
            |coverage: &Coverage| [0, 90, 100, 190, 200, 390, 400].map(|at| coverage.covers(at..at + 10));
        assert_eq!(known(&coverage), [true, true, false, false, true, true, false]);
        coverage.add(Some(100), None, 200);
        assert_eq!(known(&coverage), [true, true, true, true, true, true, false]);
    }
}
