//! Generates programs.
