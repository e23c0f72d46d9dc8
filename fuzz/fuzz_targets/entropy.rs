//! Turns libFuzzer's inputs into enough bytes for a whole module.

/// More than nearly any module uses.
const ENOUGH: usize = 4096;

/// `input`, then random bytes. libFuzzer keeps inputs tiny for thousands of runs, and a generator that is
/// out of bytes always makes the plainest choice.
///
/// The filling depends on the first few bytes alone, so a later mutation changes just its own choices.
pub(crate) fn padded(input: &[u8]) -> Vec<u8> {
    let seed = input
        .iter()
        .take(size_of::<u64>())
        .fold(0, |seed, &byte| seed << 8 | u64::from(byte));
    let mut bytes = vec![0; input.len().max(ENOUGH)];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes[..input.len()].copy_from_slice(input);
    bytes
}
