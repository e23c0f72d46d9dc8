//! The version of what is stored.

/// The version of every stored format. Files of a newer version are refused.
pub const FORMAT: u32 = 1;
