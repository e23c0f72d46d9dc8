//! What a function runs on: threads, arguments and buffers, and how they are chosen.

mod data;
mod edges;
mod inputs;
mod position;

pub use self::data::Launch;
pub(crate) use self::data::{Buffer, Content, Input};
pub(crate) use self::edges::from_integer;
pub(crate) use self::inputs::{Inputs, Place, Recipe};
pub(crate) use self::position::{Coordinate, Grid, Position};
