//! KEDA's external scaler. Its gRPC shares the API's port.

use std::sync::Arc;

use axum::Router;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status};

use crate::error::{Code, Error, Result, quoted, refuse};
use crate::service::Service;
use crate::service::access::Scope;
use proto::external_scaler_server::{ExternalScaler, ExternalScalerServer};
use proto::{
    GetMetricSpecResponse, GetMetricsRequest, GetMetricsResponse, IsActiveResponse, MetricSpec, MetricValue,
    ScaledObjectRef,
};

mod proto {
    include!(concat!(env!("OUT_DIR"), "/externalscaler.rs"));
}

type Reply<T> = Result<Response<T>, Status>;

pub const ROUTE: &str = "/externalscaler.ExternalScaler/{method}";

pub fn routes(service: Arc<Service>) -> Router<Arc<Service>> {
    Router::new().route_service(ROUTE, ExternalScalerServer::new(Keda { service }))
}

struct Keda {
    service: Arc<Service>,
}

/// What a ScaledObject's trigger asks for.
#[derive(Clone)]
struct Trigger {
    service: Arc<Service>,
    scaler: String,
    target: Option<f64>,
    activation: f64,
}

impl Keda {
    /// KEDA sends no headers of the user's choosing, so the token is in the trigger.
    fn trigger(&self, object: &ScaledObjectRef) -> Result<Trigger> {
        let field = |name: &str| object.scaler_metadata.get(name);
        let token = field("token").or(field("tokenFromEnv")).map(String::as_str);
        self.service.access.check(token, &[Scope::Predict, Scope::Read])?;
        let number = |name: &str, least: f64| {
            let parse = |text: &String| match text.parse::<f64>() {
                Ok(number) if number >= least && number.is_finite() => Ok(number),
                _ => refuse!(
                    InvalidField,
                    "the trigger's `{name}` is {}: give a number of {least} or more",
                    quoted(text)
                ),
            };
            field(name).map(parse).transpose()
        };
        Ok(Trigger {
            service: self.service.clone(),
            scaler: field("scaler").unwrap_or(&object.name).clone(),
            // KEDA counts in thousandths.
            target: number("targetValue", 0.001)?,
            activation: number("activationTargetValue", 0.0)?.unwrap_or(0.0),
        })
    }
}

impl Trigger {
    /// It becomes part of a Kubernetes name.
    fn metric_name(&self) -> String {
        format!("tracecast-{}", self.scaler.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    async fn value(&self) -> Result<f64> {
        let status = self.service.scaler_status(&self.scaler).await?;
        if self.target.is_none() && status.policy.per_replica.is_none() {
            refuse!(
                InvalidField,
                "nothing says what one replica serves: set the policy's `per_replica`, or the trigger's `targetValue`"
            );
        }
        Ok(status.reading()?.value)
    }

    async fn is_active(&self) -> Result<IsActiveResponse> {
        Ok(IsActiveResponse { result: self.value().await? > self.activation })
    }
}

#[tonic::async_trait]
impl ExternalScaler for Keda {
    /// KEDA makes the HPA from this, so it is answered from the trigger alone, even before the scaler exists.
    async fn get_metric_spec(&self, request: Request<ScaledObjectRef>) -> Reply<GetMetricSpecResponse> {
        let trigger = self.trigger(request.get_ref())?;
        let target = trigger.target.unwrap_or(1.0);
        let spec = MetricSpec {
            metric_name: trigger.metric_name(),
            target_size: target.ceil() as i64,
            target_size_float: target,
        };
        Ok(Response::new(GetMetricSpecResponse { metric_specs: vec![spec] }))
    }

    async fn get_metrics(&self, request: Request<GetMetricsRequest>) -> Reply<GetMetricsResponse> {
        let trigger = self.trigger(&request.into_inner().scaled_object_ref.unwrap_or_default())?;
        let value = trigger.value().await?;
        let value = MetricValue {
            metric_name: trigger.metric_name(),
            metric_value: value.ceil() as i64,
            metric_value_float: value,
        };
        Ok(Response::new(GetMetricsResponse { metric_values: vec![value] }))
    }

    async fn is_active(&self, request: Request<ScaledObjectRef>) -> Reply<IsActiveResponse> {
        Ok(Response::new(self.trigger(request.get_ref())?.is_active().await?))
    }

    type StreamIsActiveStream = BoxStream<'static, Result<IsActiveResponse, Status>>;

    /// Sends the state, and then each change. It is silent while there is no value.
    async fn stream_is_active(&self, request: Request<ScaledObjectRef>) -> Reply<Self::StreamIsActiveStream> {
        let start = (self.trigger(request.get_ref())?, self.service.clock.clone(), None);
        let changes = stream::unfold(start, |(trigger, mut clock, sent)| async move {
            loop {
                match trigger.is_active().await {
                    Ok(state) if sent != Some(state) => {
                        return Some((Ok(state), (trigger, clock, Some(state))));
                    }
                    _ => clock.tick().await,
                }
            }
        });
        Ok(Response::new(changes.take_until(self.service.stop.clone().cancelled_owned()).boxed()))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Unauthorized => Self::unauthenticated(error.detail),
            Code::Forbidden => Self::permission_denied(error.detail),
            Code::InvalidField => Self::invalid_argument(error.detail),
            Code::NotFound => Self::not_found(error.detail),
            _ => Self::unavailable(error.detail),
        }
    }
}
