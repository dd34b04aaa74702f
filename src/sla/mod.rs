//! SLA risk: which jobs will fail, and whether accepting one is likely to pay.
//!
//! Data flows one way: records, their outcomes and features, a search on the earlier jobs, a calibrated model,
//! and its evaluation on the later ones.

mod alibaba;
pub mod applicants;
mod cohort;
mod correction;
pub mod evaluation;
pub mod features;
pub mod history;
pub mod model;
mod outcome;
mod pipeline;
mod precedent;
pub mod profit;
mod recent;
pub mod search;
pub mod spec;
mod tally;
pub mod training;
