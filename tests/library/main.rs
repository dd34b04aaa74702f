//! Tests of the synchronous layers, with no server.

mod clustering;
mod edge_cases;
mod fixtures;
mod imports;
mod leakage;
mod merging;
mod methods;
mod regression;
