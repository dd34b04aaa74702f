//! Predicts which jobs will fail, and decides admission for profit.
