//! What a function runs on: threads, arguments and buffers, and how they are chosen.

mod data;
pub(crate) mod dispatch;
mod edges;
mod given;
mod inputs;
mod npy;
mod recipe;
mod workload;

pub use self::data::Launch;
pub(crate) use self::data::{Arguments, Buffer, Content, Input, Order};
pub(crate) use self::edges::from_integer;
pub(crate) use self::given::Fixed;
pub use self::given::{GivenLaunch, GivenValue};
pub(crate) use self::inputs::Inputs;
pub use self::npy::Array;
pub(crate) use self::recipe::{Place, Recipe, Style};
