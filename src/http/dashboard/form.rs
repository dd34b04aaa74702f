//! Forms. The script sends each to the API, as the request that its `data-call` names.

use maud::{Markup, Render, html};
use serde_json::Value;

use super::render::prose;
use crate::trace::import::Options;
use crate::view::fields::{self, Field};
use crate::view::{items, text, words};

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Required,
    Optional,
    /// Under "More options".
    Folded,
    Hidden,
}

struct Input {
    field: Field,
    value: String,
    place: Place,
}

pub struct Form {
    /// A method and a path, in which `{name}` stands for a field.
    call: String,
    /// The page to go to, in which `{name}` stands for a field of the reply. By default the same page again.
    next: Option<&'static str>,
    button: &'static str,
    inputs: Vec<Input>,
    takes_files: bool,
}

impl Form {
    pub fn new(call: impl Into<String>, button: &'static str, fields: Vec<Field>) -> Self {
        let input = |field| Input { field, value: String::new(), place: Place::Folded };
        Self {
            call: call.into(),
            next: None,
            button,
            inputs: fields.into_iter().map(input).collect(),
            takes_files: false,
        }
    }

    /// One that starts a job, and then follows it.
    pub fn for_job(call: impl Into<String>, button: &'static str, fields: Vec<Field>) -> Self {
        Self::new(call, button, fields).then("/ui/jobs/{id}")
    }

    pub fn for_files(call: impl Into<String>, button: &'static str) -> Self {
        Self {
            takes_files: true,
            ..Self::new(call, button, fields::of_query::<Options>()).without(&["dry_run"])
        }
    }

    pub fn then(self, next: &'static str) -> Self {
        Self { next: Some(next), ..self }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.inputs.retain(|input| !names.contains(&input.field.name.as_str()));
        self
    }

    /// Moves a field to the end, adding it if it is a part of the path.
    fn put(mut self, name: &str, place: Place, change: impl FnOnce(&mut Input)) -> Self {
        let found = self.inputs.iter().position(|input| input.field.name == name);
        let field = Field { name: name.into(), is_text: true, ..Field::default() };
        let mut input =
            found.map_or(Input { field, value: String::new(), place }, |at| self.inputs.remove(at));
        input.place = place;
        change(&mut input);
        self.inputs.push(input);
        self
    }

    pub fn require(self, name: &str, value: &str) -> Self {
        self.put(name, Place::Required, |input| input.value = value.into())
    }

    pub fn offer(self, names: &[&str]) -> Self {
        names.iter().fold(self, |form, name| form.put(name, Place::Optional, |_| {}))
    }

    pub fn fix(self, name: &str, value: &str) -> Self {
        self.put(name, Place::Hidden, |input| input.value = value.into())
    }

    pub fn choose<'a>(self, name: &str, choices: impl IntoIterator<Item = &'a str>, chosen: &str) -> Self {
        self.put(name, Place::Required, |input| {
            (input.field.choices, input.value) =
                (choices.into_iter().map(String::from).collect(), chosen.into());
        })
    }

    /// Chooses among things that have a `name`.
    pub fn choose_named(self, name: &str, things: &[Value]) -> Self {
        self.choose(name, things.iter().map(|thing| text(&thing["name"])), "")
    }

    /// Starts each field at its value in an earlier request.
    pub fn filled(mut self, request: &Value) -> Self {
        for Input { field, value, .. } in &mut self.inputs {
            *value = match &request[&field.name] {
                Value::Null => String::new(),
                list @ Value::Array(_) if items(list).is_empty() => String::new(),
                other => other.as_str().map_or_else(|| other.to_string(), String::from),
            };
        }
        self
    }

    fn inputs(&self, wanted: impl Fn(Place) -> bool) -> Markup {
        html! { div.fields { @for input in self.inputs.iter().filter(|input| wanted(input.place)) { (input) } } }
    }
}

impl Render for Input {
    fn render(&self) -> Markup {
        let Field { name, help, is_text, is_switch, is_list, choices } = &self.field;
        let switch = ["true", "false"].map(String::from);
        let (choices, required) =
            (if *is_switch { &switch[..] } else { choices }, self.place == Place::Required);
        html! {
            @if self.place == Place::Hidden {
                input type="hidden" name=(name) value=(self.value);
            } @else {
                label {
                    span { (words::capitalised(&name.replace('_', " "))) }
                    @if choices.is_empty() || *is_list {
                        input name=(name) value=(self.value) required[required] data-json[!is_text] data-list[*is_list]
                            autocomplete="off" spellcheck="false";
                    } @else {
                        select name=(name) data-json[!is_text] {
                            @if !required { option value="" { "default" } }
                            @for choice in choices { option value=(choice) selected[*choice == self.value] { (choice) } }
                        }
                    }
                    @if !required { small { (prose(help)) } }
                }
            }
        }
    }
}

impl Render for Form {
    fn render(&self) -> Markup {
        html! {
            form data-call=(self.call) data-next=[self.next] {
                @if self.takes_files {
                    label.drop {
                        input type="file" multiple required;
                        strong { "Drop files here, or choose them" }
                        small { "sacct, SWF, CSV, Prometheus, Parquet and more: plain, gzip, zip or tar" }
                    }
                }
                (self.inputs(|place| place != Place::Folded))
                @if self.inputs.iter().any(|input| input.place == Place::Folded) {
                    details { summary { "More options" } (self.inputs(|place| place == Place::Folded)) }
                }
                p.problem role="alert" {}
                div.actions {
                    button.primary { (self.button) }
                    @if self.takes_files { progress hidden aria-label="Uploading" {} }
                }
            }
        }
    }
}

/// A button that makes one request with no body.
pub fn button(label: &str, call: &str, next: Option<&str>) -> Markup {
    html! { form data-call=(call) data-next=[next] { button { (label) } } }
}

/// Asks first, and then goes to the list that the thing was in.
pub fn delete_button(path: &str, question: &str, list: &str) -> Markup {
    html! { form data-call={ "DELETE " (path) } data-next=(list) data-confirm=(question) { button.danger { "Delete" } } }
}

/// One of a page's own choices, which are kept in its address. Nothing where there is no choice.
pub fn picker(name: &str, choices: &[impl AsRef<str>], chosen: &str) -> Markup {
    /// Longer lists make a page slow. The others can still be named in the address.
    const MOST: usize = 5000;
    let shown = || choices.iter().take(MOST).map(AsRef::as_ref);
    html! {
        @if choices.len() > 1 {
            label {
                span { (words::capitalised(name)) }
                select name=(name) {
                    @for choice in shown().chain(shown().all(|choice| choice != chosen).then_some(chosen)) {
                        option value=(choice) selected[choice == chosen] { (choice) }
                    }
                }
            }
        }
    }
}

pub fn pickers(pickers: Markup) -> Markup {
    html! { @if !pickers.0.is_empty() { form.pickers { (pickers) button { "Show" } } } }
}
