//! Classifiers of two classes.
