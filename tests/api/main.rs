//! Tests of the real binary over HTTP, each with a PostgreSQL of its own.

mod access;
mod analyses;
mod durability;
mod forecasts;
mod jobs;
mod server;
mod spec;
mod traces;
mod versions;
