//! The HTTP API: one file a resource, and one route table that also yields the OpenAPI spec.

mod dashboard;
mod extract;
mod feeds;
mod guard;
mod health;
mod jobs;
mod keda;
mod limits;
mod metrics;
mod models;
mod observe;
mod predict;
mod problem;
mod scalers;
pub mod server;
mod sla;
mod spec;
mod traces;
mod upkeep;
mod upload;
mod versions;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, Uri};
use axum::response::IntoResponse;
use tower::layer::layer_fn;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::SwaggerUi;

use crate::config::Config;
use crate::error::{Code, Error, quoted};
use crate::service::Service;
use observe::Observed;

type Shared = State<Arc<Service>>;
type Routes = OpenApiRouter<Arc<Service>>;

fn routes(config: &Config) -> (Router<Arc<Service>>, OpenApi) {
    let uploads = Routes::new()
        .routes(routes!(upload::create))
        .routes(routes!(upload::append))
        .routes(routes!(feeds::write))
        .route_layer(RequestBodyTimeoutLayer::new(config.timeout()));
    let (router, api) = Routes::new()
        .routes(routes!(predict::by_post, predict::by_get))
        .routes(routes!(traces::list))
        .routes(routes!(traces::show, traces::delete))
        .routes(routes!(traces::series))
        .routes(routes!(traces::analyse))
        .routes(routes!(models::train, models::list))
        .routes(routes!(models::show, models::delete))
        .routes(routes!(traces::backtest))
        .routes(routes!(versions::list, versions::prune))
        .routes(routes!(versions::activate))
        .routes(routes!(versions::roll_back))
        .routes(routes!(jobs::list))
        .routes(routes!(jobs::show))
        .routes(routes!(jobs::assignments))
        .routes(routes!(jobs::cancel))
        .routes(routes!(upkeep::show, upkeep::put))
        .routes(routes!(upkeep::retrain))
        .routes(routes!(upkeep::forecasts))
        .routes(routes!(feeds::list))
        .routes(routes!(feeds::put, feeds::show, feeds::delete))
        .routes(routes!(scalers::put_override, scalers::delete_override))
        .routes(routes!(scalers::replay_scaler))
        .routes(routes!(scalers::replay_trace))
        .routes(routes!(scalers::list))
        .routes(routes!(scalers::put, scalers::read, scalers::delete))
        .routes(routes!(metrics::read))
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .merge(sla::routes())
        .merge(dashboard::routes())
        .merge(uploads)
        .split_for_parts();
    (router, spec::complete(api))
}

pub fn openapi() -> OpenApi {
    routes(&Config::default()).1
}

pub fn router(service: Arc<Service>) -> Router {
    let (router, api) = routes(&service.config);
    let docs = SwaggerUi::new("/docs").url("/openapi.json", api);
    // Swagger UI would otherwise send the spec's address to an outside validator.
    let docs = docs.config(utoipa_swagger_ui::Config::default().validator_url("none"));
    let observer = service.clone();
    router
        .merge(keda::routes(service.clone()))
        .merge(docs)
        .fallback(async |uri: Uri| {
            Code::NotFound
                .because(format!("there is nothing at {}: /docs lists the routes", quoted(uri.path())))
        })
        .method_not_allowed_fallback(async |method: Method| {
            Code::MethodNotAllowed
                .because(format!("this route does not take {method}: /docs lists the methods"))
        })
        // As one, since each call of `layer` adds a box that every request must clone.
        .layer((
            layer_fn(move |inner| Observed(observer.clone(), inner)),
            CatchPanicLayer::custom(|_| Error::internal("a request panicked").into_response()),
            guard::layer(service.clone()),
            DefaultBodyLimit::max(service.config.max_request_bytes()),
            limits::layer(&service.config),
        ))
        .with_state(service)
}
