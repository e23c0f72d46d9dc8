//! The function under test, as all runners see it: what it takes and gives, and what it asks of a launch.

mod demands;
mod shader;
mod signature;

pub(crate) use self::shader::{Binding, content_of};
pub(crate) use self::signature::{Interface, Parameter, by_value_type};
