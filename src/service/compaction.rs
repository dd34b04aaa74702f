//! Keeps a live trace's uploads few and bounded: small ones are merged, large ones are sealed, and expired ones go.

use std::sync::Arc;

use super::slot::Snapshot;
use super::{Service, in_background};
use crate::error::Result;
use crate::store::feeds::Compaction;
use crate::store::traces::StoredUpload;
use crate::trace::metrics::{Extent, Run};
use crate::trace::{Kind, Manifest, Rows, Trace, chunk};

/// The uploads between two compactions.
pub(super) const EVERY: i32 = 64;
/// An upload is sealed, never to be written again, once it has this many samples or this part of the retention.
const SEALED_SAMPLES: usize = 250_000;
const PARTS: i64 = 32;

/// Samples as an upload that changes nothing else about a trace.
pub(super) fn upload_of(trace: &Trace, runs: Vec<Run>) -> Result<StoredUpload> {
    let manifest = Manifest {
        kind: Kind::Metrics,
        columns: trace.columns(),
        since: None,
        as_of: trace.as_of,
        zone: trace.zone.clone(),
        traits: trace.traits.clone(),
    };
    Ok(StoredUpload { manifest, chunks: chunk::encode(&Rows::Samples(runs))? })
}

fn extent(upload: &StoredUpload) -> Result<Option<Extent>> {
    Ok(match chunk::decode(Kind::Metrics, &upload.chunks)? {
        Rows::Samples(runs) => Extent::of(&runs),
        Rows::Records(_) => None,
    })
}

impl Service {
    pub(super) async fn compact(&self, snapshot: Arc<Snapshot>) -> Result<()> {
        let (head, Some(feed)) = (snapshot.head, snapshot.feed.clone()) else { return Ok(()) };
        let Some(cutoff) = feed.keeping().cutoff(snapshot.trace.as_of) else { return Ok(()) };
        let loose = self.store.loose_uploads(head).await?;
        let (mut sealed, mut small, mut from) = (Vec::new(), Vec::new(), i64::MAX);
        for &revision in &loose {
            let Some((_, upload)) = self.store.uploads(head.id, revision..=revision).await?.pop() else {
                return Ok(());
            };
            match in_background(1, move || extent(&upload)).await? {
                Some(Extent { first, last, samples })
                    if samples >= SEALED_SAMPLES || (last - first) / 1000 >= feed.retention() / PARTS =>
                {
                    sealed.push((revision, last.div_euclid(1000)));
                }
                extent => {
                    from = extent.map_or(from, |extent| from.min(extent.first));
                    small.push(revision);
                }
            }
        }
        let mut merged = None;
        if let [replaced @ .., last] = &small[..]
            && !replaced.is_empty()
        {
            // The rows come from memory, where it is already settled which upload wins for each.
            let merge = move || upload_of(&snapshot.trace, snapshot.metrics()?.runs_from(from));
            merged = Some((*last, in_background(1, merge).await?));
            sealed.extend(replaced.iter().map(|&revision| (revision, i64::MIN)));
        }
        self.store.compact(head, &*feed, &Compaction { loose, sealed, merged, cutoff: cutoff / 1000 }).await
    }
}
