//! Turns forecasts into capacity.
