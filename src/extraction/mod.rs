//! Finds the usage patterns in a trace: which attributes to cluster on, and the segments that result.

pub mod analysis;
mod anomalies;
pub mod efection;
pub mod filter;
mod label;
mod patterns;
mod pca_mcdm;
mod population;
mod profile;
pub mod regression;
pub mod sample;
pub mod scaler;
pub mod segments;
mod selectors;
pub mod sequal;
pub mod window;
