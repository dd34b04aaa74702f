//! The parts of the OpenAPI spec that no single route gives.

use serde_json::{Value, json};
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{ArrayBuilder, KnownFormat, ObjectBuilder, SchemaFormat, Type};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, ResponseBuilder};

use super::problem::{self, Problem};
use crate::extraction::analysis::Analysis;
use crate::scaling::replay::Replay;
use crate::service::reply::Many;
use crate::service::upkeep::Verdict;

/// Bodies, shortened from real ones. Each is under the name of its schema, or else its operation and media type.
const EXAMPLES: &str = include_str!("examples.json");

/// The replies that are a list: each with its field, and the schema of its items.
const LISTS: [(&str, &str, &str); 8] = [
    ("TraceList", "traces", "ImportReport"),
    ("FeedList", "feeds", "FeedStatus"),
    ("JobPage", "jobs", "Job"),
    ("ModelList", "models", "ModelVersion"),
    ("VersionList", "versions", "ModelVersion"),
    ("ScalerList", "scalers", "Scaler"),
    ("SlaModelList", "models", "SlaVersion"),
    ("SlaVersionList", "versions", "SlaVersion"),
];

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Tracecast",
        description = "Forecasts cloud and HPC workloads. Upload a trace, train a model, then ask `/predict`."
    ),
    tags(
        (name = "traces", description = "Job logs and metrics: uploading, reading and analysing them"),
        (name = "models", description = "Training, versions and upkeep"),
        (name = "forecasts", description = "What the load will be"),
        (name = "scalers", description = "One number for an autoscaler"),
        (name = "feeds", description = "Traces that Prometheus keeps current"),
        (name = "sla", description = "Which jobs will fail, and whether accepting one pays"),
        (name = "jobs", description = "The work that runs in the background"),
        (name = "service", description = "Probes and metrics"),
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

    let problem = ResponseBuilder::new()
        .description("A problem, with its cause and remedy")
        .content(problem::MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    let mut examples: Value = serde_json::from_str(EXAMPLES).unwrap_or_default();
    for (list, field, item) in LISTS {
        examples[list] = json!({field: [examples[item]]});
    }
    for item in api.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
            take_files(operation);
            illustrate(operation, &examples);
        }
    }
    api
}

/// An upload that takes text also takes any file, or a form of files. Generated clients can send only these.
fn take_files(operation: &mut Operation) {
    let Some(RefOr::T(body)) = &mut operation.request_body else { return };
    if body.content.contains_key("text/plain") {
        let binary = SchemaFormat::KnownFormat(KnownFormat::Binary);
        let file = ObjectBuilder::new().schema_type(Type::String).format(Some(binary)).build();
        let form =
            ObjectBuilder::new().property("file", ArrayBuilder::new().items(file.clone())).required("file");
        body.content.insert("application/octet-stream".into(), Content::new(Some(file)).into());
        body.content.insert("multipart/form-data".into(), Content::new(Some(form)).into());
    }
}

/// Gives an example to each part of the path, and to each body that has none.
fn illustrate(operation: &mut Operation, examples: &Value) {
    let parameters = operation.parameters.iter_mut().flatten().filter_map(inline);
    for parameter in parameters.filter(|parameter| parameter.parameter_in == ParameterIn::Path) {
        let example = if parameter.name == "name" { json!("cluster") } else { json!(1) };
        *parameter = ParameterBuilder::from(parameter.clone()).example(Some(example)).build();
    }
    let id = operation.operation_id.as_deref().unwrap_or_default();
    let request = operation.request_body.iter_mut().filter_map(inline).flat_map(|body| &mut body.content);
    let replies =
        operation.responses.responses.values_mut().filter_map(inline).flat_map(|reply| &mut reply.content);
    for (media_type, content) in request.chain(replies) {
        let Some(content) = inline(content) else { continue };
        let key = match &content.schema {
            Some(RefOr::Ref(schema)) => schema.ref_location.rsplit('/').next().unwrap_or_default(),
            _ => &format!("{id} {media_type}"),
        };
        content.example = content.example.take().or(examples.get(key).cloned());
    }
}

fn inline<T>(part: &mut RefOr<T>) -> Option<&mut T> {
    match part {
        RefOr::T(part) => Some(part),
        RefOr::Ref(_) => None,
    }
}
