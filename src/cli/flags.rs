//! A flag for each field of a request, so that the command line takes whatever the API does.

use std::marker::PhantomData;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use serde_json::{Map, Value};
use tracecast::extraction::analysis;
use tracecast::forecast::spec::Spec;
use tracecast::trace::import::Options;
use tracecast::view::fields::{self, Field};

pub trait Request {
    const HEADING: &str;
    /// The fields that the command fills in itself.
    const TAKEN: &[&str] = &[];

    fn all_fields() -> Vec<Field>;

    fn fields() -> impl Iterator<Item = Field> {
        Self::all_fields().into_iter().filter(|field| !Self::TAKEN.contains(&field.name.as_str()))
    }
}

impl Request for Options {
    const HEADING: &str = "Reading the file";

    fn all_fields() -> Vec<Field> {
        fields::of_query::<Self>()
    }
}

/// The options of an upload that make sense when nothing is stored.
pub struct Reading;

impl Request for Reading {
    const HEADING: &str = Options::HEADING;
    const TAKEN: &[&str] = &["name", "series", "dry_run"];

    fn all_fields() -> Vec<Field> {
        Options::all_fields()
    }
}

impl Request for Spec {
    const HEADING: &str = "The model";
    const TAKEN: &[&str] = &["name", "trace"];

    fn all_fields() -> Vec<Field> {
        fields::of_body::<Self>()
    }
}

impl Request for analysis::Request {
    const HEADING: &str = "The analysis";

    fn all_fields() -> Vec<Field> {
        fields::of_body::<Self>()
    }
}

/// The fields that were given, as JSON.
pub struct Given<R>(pub Value, PhantomData<R>);

fn flag(field: Field) -> Arg {
    // Clap keeps names for the life of the process.
    let keep = |text: String| &*text.leak();
    let flag = Arg::new(keep(field.name.clone())).long(keep(field.name.replace('_', "-"))).help(field.help);
    if field.is_switch {
        let flag = flag.num_args(0..=1).require_equals(true).default_missing_value("true");
        flag.value_name("true|false").value_parser(["true", "false"]).hide_possible_values(true)
    } else if field.is_list {
        flag.value_name("A,B")
    } else if field.choices.is_empty() {
        flag.value_name("VALUE")
    } else {
        flag.value_name("NAME").value_parser(PossibleValuesParser::new(field.choices.into_iter().map(keep)))
    }
}

impl<R: Request> Args for Given<R> {
    fn augment_args(command: Command) -> Command {
        command.args(R::fields().map(|field| flag(field).help_heading(R::HEADING)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<R: Request> FromArgMatches for Given<R> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |field: Field| Some((field.name.clone(), field.parse(matches.get_one::<String>(&field.name)?)));
        Ok(Self(R::fields().filter_map(given).collect::<Map<_, _>>().into(), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
