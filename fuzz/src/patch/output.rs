//! Tells in which functions two builds' output differs. Comments, versions and paths are no difference.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Parts of the lines that name the compiler or its input file.
#[rustfmt::skip]
const INCIDENTAL: &[&str] = &[".ident", ".file", "source_filename", "clang version", "cuid", "/input.", "OpSource"];

/// The code of each function of assembly or IR by its name, and under no name whatever is outside the functions.
fn sections(output: &str) -> BTreeMap<&str, String> {
    let (mut sections, mut name) = (BTreeMap::<_, String>::new(), "");
    // SPIR-V numbers the values of the whole module, so one more instruction renames all that follow.
    let mut numbers = FxHashMap::default();
    let is_assembly = output.contains("-- End function");
    for line in output.lines() {
        let defined = || {
            Some(
                line.strip_prefix("define ")?
                    .split_once('@')?
                    .1
                    .split_once('(')?
                    .0,
            )
        };
        let begun = line.split_once("-- Begin function ").map(|(_, name)| name);
        if let Some(function) = begun.or_else(defined) {
            name = function;
            numbers.clear();
        }
        let code = line.split("//").next().unwrap_or_default();
        let code = code.split(';').next().unwrap_or_default();
        if !INCIDENTAL.iter().any(|part| code.contains(part)) {
            let section = sections.entry(name).or_default();
            for word in code.split_whitespace() {
                let next = numbers.len();
                match word.strip_prefix('%').map(str::parse::<u32>) {
                    Some(Ok(id)) if !name.is_empty() => {
                        *section += &format!("%{} ", numbers.entry(id).or_insert(next))
                    }
                    _ => section.extend([word, " "]),
                }
            }
        }
        if line.contains("-- End function") || (line == "}" && !is_assembly) {
            name = "";
        }
    }
    sections
}

/// The functions whose code differs. An empty name stands for a difference outside the functions.
pub(super) fn differences<'a>(new: &'a str, old: &'a str) -> Vec<&'a str> {
    let (new, old) = (sections(new), sections(old));
    let names = new.keys().chain(old.keys()).copied().unique();
    names
        .filter(|name| new.get(name) != old.get(name))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::differences;

    fn module(version: u32, first: &str, second: &str) -> String {
        let function = |name, body| {
            format!("\t.globl {name} ; -- Begin function {name}\n{body}\n; -- End function\n")
        };
        format!(
            "{}{}\t.ident \"{version}\"\n",
            function("f1_", first),
            function("f2_", second)
        )
    }

    #[test]
    fn only_the_function_with_other_code_differs() {
        let old = module(21, "v_add v0, v1 ; 4 bytes", "v_sub v0, v1");
        assert_eq!(
            differences(&module(22, "v_add  v0, v1", "v_sub v0, v1"), &old),
            [""; 0]
        );
        assert_eq!(
            differences(&module(22, "v_add v0, v1", "v_sub v1, v0"), &old),
            ["f2_"]
        );
    }

    #[test]
    fn values_that_are_only_renumbered_are_the_same() {
        let old = module(22, "%1 = OpA", "%2 = OpB\n%3 = OpC %2");
        let new = module(22, "%1 = OpA\n%2 = OpA", "%3 = OpB\n%4 = OpC %3");
        assert_eq!(differences(&new, &old), ["f1_"]);
    }
}
