//! Access, faults, limits, scale-out and upgrades.

mod drill;
mod limits;
mod replicas;
mod storage;
mod tokens;
mod transport;
