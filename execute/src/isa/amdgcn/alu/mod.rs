//! The scalar and the vector ALU. What an opcode computes is a row of a table, which all generations and encodings
//! share; what an encoding does to operands and results is applied in one place.

mod decode;
mod floats;
mod integers;
mod lookup;
mod part;
mod row;
mod scalars;

pub(super) use self::decode::decode;
pub(crate) use self::lookup::evaluate;
pub(super) use self::part::{Part, run};
