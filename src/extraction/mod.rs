//! Finds the usage patterns in a trace: which attributes to cluster on, and the segments that result.

pub mod analysis;
pub mod efection;
pub mod filter;
mod label;
pub mod regression;
pub mod sample;
mod scaler;
pub mod segments;
pub mod sequal;
pub mod window;
