//! The worker pool: takes jobs from the queue, keeps their leases, and publishes what they compute.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::error::{Code, Result};
use crate::progress::Monitor;
use crate::service::work::Product;
use crate::service::{Service, in_background};
use crate::store::jobs::Claim;

/// The backstop for notifications that were missed, and the pace at which lost jobs are looked for.
const POLL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_millis(250);

/// One worker. When told to stop, it gives its job back to the queue.
pub async fn run(service: Arc<Service>, stop: CancellationToken) {
    while !stop.is_cancelled() {
        match next(&service).await {
            Ok(Some(claim)) => {
                // There may be more, and an idle worker to take it.
                service.work.notify_one();
                let span = tracing::info_span!("job", id = claim.id, attempt = claim.attempt);
                attend(&service, &claim, &stop).instrument(span).await;
            }
            Ok(None) => _ = stop.run_until_cancelled(timeout(POLL, service.work.notified())).await,
            Err(error) => {
                tracing::debug!("cannot read the queue: {error}");
                stop.run_until_cancelled(sleep(POLL)).await;
            }
        }
    }
}

async fn next(service: &Service) -> Result<Option<Claim>> {
    service.store.recover(service.config.job_attempts.into()).await?;
    service.store.claim(service.config.job_lease()).await
}

async fn attend(service: &Service, claim: &Claim, stop: &CancellationToken) {
    tracing::info!(kind = ?claim.kind, trace = claim.trace, "started");
    let monitor = Arc::new(Monitor::default());
    monitor.whole().stage("loading the trace");
    let keep_lease = async {
        loop {
            sleep(HEARTBEAT).await;
            let held = service.store.heartbeat(claim, &monitor.progress(), service.config.job_lease()).await;
            // An outage need not end the work: the fence decides whether it can still be published.
            if stop.is_cancelled() || matches!(held, Ok(false)) {
                monitor.stop();
            }
        }
    };
    let product = tokio::select! {
        product = produce(service, claim, monitor.clone()) => product,
        never = keep_lease => never,
    };
    let outcome = match product {
        Ok(product) => service.publish(claim, &product).await,
        Err(error) => Err(error),
    };
    let recorded = match &outcome {
        Ok(()) => return tracing::info!("finished"),
        Err(error) if matches!(error.code, Code::Interrupted | Code::DatabaseUnavailable) => {
            service.store.release(claim).await
        }
        Err(error) => service.fail(claim, error).await,
    };
    // If even that failed, the lease runs out and the job is recovered.
    for error in [outcome.err(), recorded.err()].into_iter().flatten() {
        tracing::warn!("{error}");
    }
}

async fn produce(service: &Service, claim: &Claim, monitor: Arc<Monitor>) -> Result<Product> {
    let (material, claim) = (service.material(claim).await?, claim.clone());
    in_background(0, move || claim.perform(&material, monitor.whole())).await
}
