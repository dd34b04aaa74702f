//! Tests of the synchronous layers, with no server.

mod autoscaling;
mod chronos;
mod clustering;
mod edge_cases;
mod fixtures;
mod fleets;
mod formats;
mod imports;
mod leakage;
mod merging;
mod methods;
mod regression;
mod sla;
mod tails;
