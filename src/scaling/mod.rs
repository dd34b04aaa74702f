//! From forecasts to capacity: policies, what they would have saved, and when a model should be replaced.

pub mod accuracy;
mod hpa;
pub mod observation;
pub mod policy;
pub mod replay;
pub mod schedule;
pub mod upkeep;
mod verdict;
