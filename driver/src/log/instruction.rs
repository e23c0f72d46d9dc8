//! Names the instructions that messages quote. Registers, flags and operands belong to one instance.

use super::group;

/// Splits a message that ends by quoting a machine or IR instruction into its own words and the quote.
pub(super) fn split_quote(message: &str) -> Option<(&str, &str)> {
    let quote = pattern!(r":[ ']+([%$][^ ]+(?: [^=]*)? = .*|G_[A-Z_]+ .*|(?:tail )?call .*@.*)");
    let found = quote.captures(message)?;
    Some((&message[..found.get(0)?.start()], found.get(1)?.as_str()))
}

/// The intrinsic that an instruction calls, or else its opcode.
pub(super) fn name(instruction: &str) -> Option<&str> {
    intrinsic(instruction).or_else(|| opcode(instruction))
}

/// The intrinsic that an instruction calls, without type suffixes.
pub(super) fn intrinsic(instruction: &str) -> Option<&str> {
    // Machine IR prints the bare name, in which a last part such as `.f32` is not a suffix.
    let bare = pattern!(r"intrinsic\(@([^)]+)\)");
    let overloaded = pattern!(
        r"call (?:.*@)?(llvm\.[[:word:].]+?)(?:\.(?:(?:nxv|v|a)[0-9]+)?(?:i|f|bf|ppcf|p)[0-9]+)*(?:[( ]|$)"
    );
    group(bare, instruction).or_else(|| group(overloaded, instruction))
}

fn opcode(instruction: &str) -> Option<&str> {
    let operation = instruction
        .split_once(" = ")
        .map_or(instruction, |(_, operation)| operation);
    let mut words = operation
        .split([' ', ':'])
        .filter(|word| !matches!(*word, "" | "tail" | "musttail"));
    // A machine opcode comes after its flags, which are in lower case, as an IR opcode is.
    words
        .clone()
        .find(|word| word.starts_with(char::is_uppercase))
        .or_else(|| words.next())
}
