//! Stores the samples that a feed brings, within the cap on series.

use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;
use utoipa::ToSchema;

use super::feeds::{Feed, Live};
use super::slot::Snapshot;
use super::{Service, compute};
use crate::error::{Code, Result};
use crate::trace::import::prometheus::{RangeSeries, TARGET, series_name};
use crate::trace::import::{Import, Importer, LARGEST, Options};
use crate::trace::time::{HOUR, Time};

/// Series that have ended stay until they expire, and may be this many times the cap.
const CHURN: usize = 10;
/// A series with no labels, named as in an upload.
const UNNAMED: &str = "total";
const LONGEST_NAME: usize = 4096;
/// How far a sender's clock may run ahead.
const SKEW: i64 = 600;

#[derive(Debug, Clone, Copy, Default, Serialize, ToSchema)]
#[schema(as = SampleCounts)]
pub struct Counts {
    /// The samples stored with a value, and those with none: NaN, an infinity, or the end of a series.
    pub samples: u64,
    pub missing: u64,
    /// Samples from before the retention, or from over ten minutes in the future.
    pub untimely: u64,
    /// Samples of new series beyond `max_live_series`, or with over 4 KiB of labels.
    pub over_cap: u64,
}

/// The series that a batch of samples may add to.
struct Gate<'a> {
    snapshot: &'a Snapshot,
    feed: &'a Feed,
    cap: usize,
    /// The milliseconds that are taken.
    timely: Range<i64>,
}

impl Gate<'_> {
    fn admit(&self, batch: Vec<RangeSeries>, as_of: Option<Time>) -> Result<(Import, Counts)> {
        let (trace, metrics) = (&self.snapshot.trace, self.snapshot.metrics()?);
        let since = trace.as_of - HOUR.max(2 * self.feed.step.0);
        let is_running = |series: &str| metrics.is_running(series, TARGET, since);
        let (mut room, mut added) = (None, HashSet::new());
        let mut importer =
            Importer::of_samples(Options { as_of, ..Options::default() }, Some(trace.clone()))?;
        let mut counts = Counts::default();
        for RangeSeries { labels, mut samples } in batch {
            let (name, sent) =
                (if labels.is_empty() { UNNAMED.into() } else { series_name(&labels) }, samples.len());
            samples.retain(|(time, _)| self.timely.contains(time));
            counts.untimely += (sent - samples.len()) as u64;
            if !samples.is_empty() && !is_running(&name) && !added.contains(&name) {
                let room = *room.get_or_insert_with(|| {
                    let running = metrics.names().filter(|series| is_running(series)).count();
                    self.cap
                        .saturating_sub(running)
                        .min((CHURN * self.cap).saturating_sub(metrics.names().len()))
                });
                if added.len() >= room || name.len() > LONGEST_NAME {
                    counts.over_cap += samples.len() as u64;
                    continue;
                }
                added.insert(name.clone());
            }
            for (time, value) in samples {
                let is_value = value.abs() <= LARGEST;
                *if is_value { &mut counts.samples } else { &mut counts.missing } += 1;
                importer.push(&name, TARGET, time, if is_value { value } else { f64::NAN })?;
            }
        }
        Ok((importer.finish()?, counts))
    }
}

impl Service {
    /// Stores what is within the cap, and then fails if anything was not.
    /// With no `as_of`, the trace is complete as after an upload, but never beyond the clock.
    pub(super) async fn take_in(
        &self,
        live: &Live,
        batch: Vec<RangeSeries>,
        as_of: Option<i64>,
    ) -> Result<()> {
        let _admitting = live.admitting.lock().await;
        let (snapshot, cap, now) =
            (self.snapshot(&live.name).await?, self.config.max_live_series, self.clock.now());
        let Some(feed) = snapshot.feed.clone().filter(|_| snapshot.head.id == live.trace_id) else {
            return Err(Code::Interrupted.because("the feed has just been changed"));
        };
        let timely = (snapshot.trace.as_of - feed.retention()) * 1000..(now + SKEW) * 1000;
        let admit =
            move || Gate { snapshot: &snapshot, feed: &feed, cap, timely }.admit(batch, as_of.map(Time));
        let (mut import, counts) = compute(admit).await?;
        import.upload.manifest.as_of = as_of.unwrap_or(import.upload.manifest.as_of.min(now));
        if as_of.is_some() || counts.samples + counts.missing > 0 {
            self.append(&live.name, import).await?;
        }
        let total = &mut live.health.lock().counts;
        total.samples += counts.samples;
        total.missing += counts.missing;
        total.untimely += counts.untimely;
        total.over_cap += counts.over_cap;
        if counts.over_cap > 0 {
            return Err(Code::TooManySeries.because(format!(
                "{} samples of new series were dropped and the rest stored, because `max_live_series` is {cap}: \
                 send fewer series, or raise that setting",
                counts.over_cap
            )));
        }
        Ok(())
    }
}
