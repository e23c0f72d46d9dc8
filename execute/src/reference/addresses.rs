//! Address arithmetic.

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use warpsmith_ir::Type;

use crate::allowed::{Lane, Pointer};
use crate::layout::Layout;
use crate::stop::{NotModelled, not_modelled};

/// `getelementptr` from `base`, whose object has `size` bytes. Leaving the object at any step counts as poison,
/// with or without `inbounds`.
pub(super) fn advance(
    layout: Layout<'_>,
    base: Pointer,
    size: usize,
    content: &Type,
    indices: &[BigInt],
) -> Result<Lane, NotModelled> {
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
        match (distance + offset).to_usize() {
            Some(next) if next <= size => offset = next,
            _ => return Ok(Lane::Any),
        }
    }
    Ok(Lane::Pointer(Pointer { offset, ..base }))
}
