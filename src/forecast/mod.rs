//! Forecasters, and the backtests that hold them to account.

pub mod backtest;
mod baseline;
mod blend;
mod calibration;
mod carry;
mod clock;
pub mod dataset;
pub mod fleet;
mod forecaster;
pub mod history;
pub mod micrast;
pub mod model;
mod point;
pub mod pretrained;
pub mod quantiles;
pub mod report;
pub mod score;
mod segments;
pub mod spec;
pub mod training;
