//! Tests of the real binary over HTTP, each with a PostgreSQL of its own.

mod access;
mod analyses;
mod autoscaling;
mod durability;
mod forecasts;
mod formats;
mod interface;
mod jobs;
mod pretrained;
mod production;
mod server;
mod sla;
mod spec;
mod traces;
mod versions;
