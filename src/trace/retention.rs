//! Keeps a live trace bounded.
