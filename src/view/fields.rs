//! A request's fields, read from the types that give the OpenAPI spec, so that forms and flags follow the API.

use serde_json::{Map, Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{items, text, texts};

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    pub help: String,
    /// Whether a value is text as it stands. If not, it is JSON, such as a number.
    pub is_text: bool,
    pub is_switch: bool,
    /// Whether it takes several values, with commas between them.
    pub is_list: bool,
    pub choices: Vec<String>,
}

pub fn of_body<T: ToSchema>() -> Vec<Field> {
    let mut named = Vec::new();
    T::schemas(&mut named);
    let named = named.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let schema = json!(T::schema());
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.map(|(name, schema)| Field::new(name, &present(schema)["description"], schema, &named)).collect()
}

pub fn of_query<T: IntoParams>() -> Vec<Field> {
    let field =
        |one: &Value| Field::new(text(&one["name"]), &one["description"], &one["schema"], &Map::new());
    items(&json!(T::into_params(|| None))).iter().map(field).collect()
}

/// What an optional field is when it is not null.
fn present(schema: &Value) -> &Value {
    items(&schema["oneOf"]).iter().find(|option| option["type"] != "null").unwrap_or(schema)
}

fn resolved<'a>(schema: &'a Value, named: &'a Map<String, Value>) -> &'a Value {
    let schema = present(schema);
    text(&schema["$ref"]).rsplit('/').next().and_then(|name| named.get(name)).unwrap_or(schema)
}

fn is(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || texts(&schema["type"]).any(|one| one == kind)
}

impl Field {
    fn new(name: &str, help: &Value, schema: &Value, named: &Map<String, Value>) -> Self {
        let whole = resolved(schema, named);
        let item = resolved(&whole["items"], named);
        let is_list = is(whole, "array") && !is(item, "object");
        let one = if is_list { item } else { whole };
        Self {
            name: name.into(),
            help: text(help).replace('\n', " "),
            is_text: is(one, "string"),
            is_switch: is(one, "boolean"),
            is_list,
            choices: texts(&one["enum"]).map(String::from).collect(),
        }
    }

    /// What is typed for this field, as the API takes it. The API is left to refuse what makes no sense.
    pub fn parse(&self, typed: &str) -> Value {
        let one =
            |typed: &str| serde_json::from_str(typed).ok().filter(|_| !self.is_text).unwrap_or(typed.into());
        if self.is_list { typed.split(',').map(str::trim).map(one).collect() } else { one(typed) }
    }
}
