//! Follows queries. A trace's `as_of` is where the next page begins, so backfill, polling and recovery from an
//! outage are one loop, and any process can carry on where another stopped.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::feeds::{Feed, Live};
use super::{Service, compaction};
use crate::error::{Code, Result};
use crate::trace::series::floor;

/// The steps in a page: at first, and at most. Prometheus refuses over 11,000.
const PAGE: (i64, i64) = (120, 10_000);
/// A page with fewer samples than this is followed by a longer one.
const PAGE_SAMPLES: usize = 250_000;
/// The longest wait after a failure, in seconds.
const BACKOFF: i64 = 60;

/// How one feed is being polled and compacted.
pub(super) struct Pace {
    page: i64,
    /// The last wait after a failure, and when it is over.
    wait: i64,
    retry_at: i64,
    /// The revision at the last compaction.
    compacted: i32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { page: PAGE.0, wait: 0, retry_at: i64::MIN, compacted: 0 }
    }
}

impl Service {
    pub(super) async fn tend_feeds(self: &Arc<Self>) {
        let (mut clock, mut tasks, compacting) =
            (self.clock.clone(), JoinSet::new(), Arc::new(Semaphore::new(1)));
        loop {
            for live in self.catalog.feeds() {
                let Ok(mut pace) = live.pace.clone().try_lock_owned() else { continue };
                let (service, compacting) = (self.clone(), compacting.clone());
                tasks.spawn(async move {
                    while service.poll(&live, &mut pace).await {}
                    let Some(snapshot) = live.trace.get() else { return };
                    if snapshot.head.revision - pace.compacted >= compaction::EVERY
                        && let Ok(_turn) = compacting.try_acquire()
                    {
                        pace.compacted = snapshot.head.revision;
                        if let Err(error) = service.compact(snapshot).await {
                            tracing::warn!(trace = live.name, "cannot compact: {error}");
                        }
                    }
                });
            }
            clock.tick().await;
            while tasks.try_join_next().is_some() {}
        }
    }

    /// Reads one page if one is due, and returns whether to go on at once.
    async fn poll(&self, live: &Live, pace: &mut Pace) -> bool {
        let (now, Some(snapshot)) = (self.clock.now(), live.trace.get()) else { return false };
        let Some(feed) = snapshot.feed.clone().filter(|feed| feed.pull().is_some()) else { return false };
        let step = feed.step.0;
        let first = floor(snapshot.trace.as_of.max(now - feed.retention()) + step - 1, step);
        let last = feed.settled(now).min(first + (pace.page - 1) * step);
        drop(snapshot);
        if last < first || now < pace.retry_at {
            return false;
        }
        let (steps, mut outcome) =
            ((last - first) / step + 1, self.read_page(live, &feed, first, last).await);
        match outcome.as_ref().map_err(|error| error.code) {
            Ok(&samples) if samples < PAGE_SAMPLES => pace.page = pace.page.max(2 * steps).min(PAGE.1),
            Ok(_) => pace.page = (steps / 2).max(1),
            Err(Code::TooManySeries) => {}
            Err(Code::InvalidField) if steps > 1 => {
                pace.page = steps / 2;
                return true;
            }
            // A query can fail at some moments alone. They are missing, and must not hold up those after them.
            Err(Code::InvalidField) => {
                outcome = self.take_in(live, Vec::new(), Some(last + step)).await.and(outcome)
            }
            Err(_) => pace.page = (pace.page / 2).max(1),
        }
        let moved_on = live.trace.get().is_some_and(|snapshot| snapshot.trace.as_of > last);
        pace.wait = if moved_on { 0 } else { (2 * pace.wait).clamp(1, BACKOFF) };
        pace.retry_at = now + pace.wait;
        let mut health = live.health.lock();
        if let (Err(error), None) = (&outcome, &health.error) {
            tracing::warn!(trace = live.name, "{error}");
        }
        health.note(&outcome, now);
        moved_on
    }

    /// Returns how many samples it had. A value stands for the step that begins at its time, as in an upload.
    async fn read_page(&self, live: &Live, feed: &Feed, first: i64, last: i64) -> Result<usize> {
        let (source, query) = feed.pull().unwrap_or_default();
        let source =
            self.sources.get(source).map_err(|error| Code::SourceUnavailable.because(error.detail))?;
        let _turn = source.turns.acquire().await;
        let mut reply = source.range(query, first..=last, feed.step.0).await?;
        {
            let mut health = live.health.lock();
            health.empty_replies += u64::from(reply.series.is_empty());
            health.warnings += reply.warnings.len() as u64;
            health.last_warning = reply.warnings.pop().or(health.last_warning.take());
        }
        let samples = reply.series.iter().map(|series| series.samples.len()).sum();
        self.take_in(live, reply.series, Some(last + feed.step.0)).await.map(|()| samples)
    }
}
