//! Receives Prometheus's remote write, version 1.0.

use bytes::Bytes;
use prost::Message;

use super::feeds::Feed;
use super::{Service, check_name, compute};
use crate::error::{Code, Result, refuse};
use crate::trace::import::prometheus::RangeSeries;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/prometheus.rs"));
}

fn decode(body: &[u8], most_bytes: usize) -> Result<Vec<RangeSeries>> {
    let malformed = |cause: &dyn std::fmt::Display| {
        Code::MalformedRequest
            .because(format!("the body is not a WriteRequest in Snappy's block format: {cause}"))
    };
    if snap::raw::decompress_len(body).map_err(|error| malformed(&error))? > most_bytes {
        refuse!(
            MalformedRequest,
            "the write is over `max_request_mb`: lower the sender's `max_samples_per_send`"
        );
    }
    let bytes = snap::raw::Decoder::new().decompress_vec(body).map_err(|error| malformed(&error))?;
    let request = proto::WriteRequest::decode(bytes.as_slice()).map_err(|error| malformed(&error))?;
    let series = request.timeseries.into_iter().filter(|series| !series.samples.is_empty()).map(|series| {
        RangeSeries {
            labels: series.labels.into_iter().map(|label| (label.name, label.value)).collect(),
            samples: series.samples.iter().map(|sample| (sample.timestamp, sample.value)).collect(),
        }
    });
    Ok(series.collect())
}

impl Service {
    /// The first write with samples creates the trace. A sender tries again after a 5xx and after nothing else,
    /// so an error is a 400 if the write can never succeed, and a 5xx if it may.
    pub async fn remote_write(&self, trace: &str, body: Bytes) -> Result<()> {
        self.receive(trace, body).await.map_err(|error| match error.code {
            Code::InvalidField | Code::InvalidFile => Code::MalformedRequest.because(error.detail),
            Code::NotFound => Code::Interrupted.because(error.detail),
            _ => error,
        })
    }

    async fn receive(&self, trace: &str, body: Bytes) -> Result<()> {
        check_name("trace", trace)?;
        let most_bytes = self.config.max_request_bytes();
        let batch = compute(move || decode(&body, most_bytes)).await?;
        let Some(latest) = batch.iter().flat_map(|series| &series.samples).map(|(time, _)| time / 1000).max()
        else {
            return Ok(());
        };
        if self.catalog.feed(trace).is_none() {
            self.begin_receiving(trace, latest.clamp(0, self.clock.now())).await?;
        }
        let Some(live) = self.catalog.feed(trace) else {
            refuse!(Interrupted, "the feed has just been changed")
        };
        if live.trace.snapshot()?.feed.as_ref().is_some_and(|feed| feed.pull().is_some()) {
            refuse!(InvalidField, "the trace follows a query: write to another name");
        }
        let outcome = self.take_in(&live, batch, None).await;
        live.health.lock().note(&outcome, self.clock.now());
        outcome
    }

    async fn begin_receiving(&self, trace: &str, start: i64) -> Result<()> {
        match self.snapshot(trace).await {
            Ok(snapshot) if snapshot.feed.is_some() => self.catalog.refresh().await,
            // A feed's retention would delete what was uploaded.
            Ok(snapshot) if snapshot.trace.records() > 0 => {
                refuse!(
                    InvalidField,
                    "the trace is not live: give it a feed with PUT /traces/{trace}/feed, or write to another name"
                )
            }
            Err(error) if error.code != Code::NotFound => Err(error),
            _ => self.attach(trace, start, Feed::default()).await,
        }
    }
}
