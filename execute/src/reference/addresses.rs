//! Address arithmetic.

use std::ops::Range;

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use warpsmith_ir::Type;

use crate::layout::Layout;
use crate::stop::{NotModelled, not_modelled};
use crate::value::{Element, Pointer};

/// `getelementptr` from `base`, whose offset must stay within `bounds` at each step. Otherwise it gives poison.
pub(super) fn advance(
    layout: &Layout,
    base: Pointer,
    bounds: Range<i64>,
    content: &Type,
    indices: &[BigInt],
) -> Result<Element, NotModelled> {
    let (mut ty, mut offset) = (content, base.offset);
    for (position, index) in indices.iter().enumerate() {
        let distance = match layout.resolve(ty)? {
            _ if position == 0 => index * layout.size(ty)?,
            Type::Array(_, element) => {
                ty = element;
                index * layout.size(ty)?
            }
            outer @ Type::Struct { fields, .. } => {
                let Some((index, field)) = index
                    .to_usize()
                    .and_then(|index| Some((index, fields.get(index)?)))
                else {
                    return not_modelled("a member that does not exist");
                };
                ty = field;
                layout.offset_of(outer, index)?.into()
            }
            _ => return not_modelled("`getelementptr` into a vector"),
        };
        match (distance + offset).to_i64() {
            Some(next) if (bounds.start..=bounds.end).contains(&next) => offset = next,
            _ => return Ok(Element::Any),
        }
    }
    Ok(Element::Pointer(Pointer { offset, ..base }))
}
