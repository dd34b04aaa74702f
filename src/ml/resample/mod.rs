//! Resamplers, which even out two classes.
