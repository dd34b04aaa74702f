//! Tracecast forecasts cloud and HPC workloads from their traces.
//!
//! The modules are layers, listed from the bottom: each imports only from those before it.
//! `docs/architecture.md` describes them.

pub mod error;
pub mod progress;

pub mod trace;

pub mod ml;

pub mod extraction;

pub mod forecast;
pub mod sla;

pub mod scaling;

pub mod view;

pub mod config;
pub mod store;

pub mod service;

pub mod http;
pub mod worker;

pub mod app;
