//! SLA models and their versions.
