//! The parts of the OpenAPI spec that no single route gives.

use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{ContentBuilder, OpenApi, Ref, ResponseBuilder};

use super::problem::{self, Problem};
use crate::extraction::analysis::Analysis;
use crate::scaling::replay::Replay;
use crate::service::reply::Many;
use crate::service::upkeep::Verdict;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Tracecast",
        description = "Forecasts cloud and HPC workloads. Upload a trace, train a model, then ask `/predict`."
    ),
    components(schemas(Problem, Replay, Verdict, Many, Analysis))
)]
struct Base;

pub fn complete(routes: OpenApi) -> OpenApi {
    let mut api = <Base as utoipa::OpenApi>::openapi().merge_from(routes);
    api.info.license = None;
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    api.security = Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);

    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let problem = ResponseBuilder::new()
        .description("A problem, with its cause and remedy")
        .content(problem::MEDIA_TYPE, content)
        .build();
    for item in api.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    api
}
