//! Faults, limits and scale-out.
