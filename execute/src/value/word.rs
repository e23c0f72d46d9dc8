//! The contents of a register of emitted code.

/// What emitted code gets wherever its value is unknown: from a register or memory that nothing has written, or as a
/// result that the specification leaves open.
///
/// Any value would be a correct model there, so this one raises no alarm unless it reaches a result, an address or a
/// branch. If it does, it is unlikely to be right by accident.
pub(crate) const UNKNOWN: u128 = u128::from_le_bytes([0xa5; 16]);

/// The low `bits` of a word.
pub(crate) fn truncate(word: u128, bits: u32) -> u128 {
    word & (u128::MAX >> (128 - bits))
}

/// The low `bits` of a word as a signed number.
pub(crate) fn signed(word: u128, bits: u32) -> i128 {
    (word << (128 - bits)) as i128 >> (128 - bits)
}
