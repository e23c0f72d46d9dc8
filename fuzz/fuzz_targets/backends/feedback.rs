//! Tells libFuzzer which opcodes a back end emitted. A stock compiler has no coverage to offer, but a new
//! opcode, or a new pair of them, means that a new lowering has run.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

const SLOTS: usize = 1 << 16;

/// libFuzzer clears and reads counters a word at a time.
#[repr(align(8))]
struct Counters([AtomicU8; SLOTS]);

// SAFETY: libFuzzer takes this section for plain bytes, which it touches only between two inputs.
#[expect(
    unsafe_code,
    reason = "a linker section is libFuzzer's only interface for extra counters"
)]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
#[used]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; SLOTS]);

/// Marks each opcode of `assembly`, and each pair of neighbours. Counts would only reward long programs.
pub(crate) fn record(assembly: &str) {
    let opcodes = assembly.lines().filter_map(opcode);
    opcodes.clone().for_each(mark);
    opcodes.tuple_windows::<(_, _)>().for_each(mark);
}

fn mark(feature: impl std::hash::Hash) {
    COUNTERS.0[FxBuildHasher.hash_one(feature) as usize % SLOTS].store(1, Relaxed);
}

/// The opcode of `v_add_f32 v0, v0, v1`, `@%p1 bra $L__BB0_2;` or `%5 = OpFAdd %2 %3 %4`.
fn opcode(line: &str) -> Option<&str> {
    // Instructions are indented with a tab, unlike labels and AMDGCN's metadata.
    let mut words = line.strip_prefix('\t')?.split_whitespace();
    let word = words.find(|word| !word.starts_with(['@', '%', '=']))?;
    word.starts_with(char::is_alphabetic)
        .then(|| word.trim_end_matches(';'))
}
