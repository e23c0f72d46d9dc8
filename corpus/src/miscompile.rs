//! What tells one miscompile from another. No log names its cause, so its reduced reproducer has to.

use std::collections::BTreeSet;

use warpsmith_ir::Construct;

/// Operations that a reduction often has to keep around the one at fault, only to get at its result.
#[rustfmt::skip]
const GLUE: &[&str] = &[
    "trunc", "zext", "sext", "bitcast", "freeze", "getelementptr", "alloca", "extractelement", "insertelement",
    "extractvalue", "insertvalue",
];
/// Types whose lowerings are code of their own, though GPU programs have them.
const SPECIAL_ELEMENTS: &[&str] = &["i1", "half", "bfloat"];

/// The operations and the class of types that a reproducer of wrong code comes down to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Miscompile {
    /// In alphabetical order.
    pub operations: Vec<String>,
    /// The rarest class of elements that they work on, unless that is an ordinary one.
    pub element: Option<String>,
    /// Its other operations, less those that every program has. They are no part of its identity.
    glue: Vec<String>,
}

impl Miscompile {
    /// What a reproducer with these constructs comes down to.
    pub fn of(constructs: &[Construct]) -> Self {
        let keeping = |holds: fn(&Construct) -> bool| {
            Some(
                constructs
                    .iter()
                    .filter(|construct| holds(construct))
                    .cloned()
                    .collect::<Vec<_>>(),
            )
            .filter(|kept| !kept.is_empty())
        };
        let essential = keeping(Construct::is_initialiser)
            .or_else(|| {
                keeping(|construct| {
                    !construct.is_plumbing() && !GLUE.contains(&&*construct.operation)
                })
            })
            .or_else(|| keeping(|construct| !construct.is_plumbing()))
            .unwrap_or_else(|| {
                Construct::principal(constructs)
                    .cloned()
                    .into_iter()
                    .collect()
            });
        let operations: BTreeSet<String> = essential
            .iter()
            .map(|construct| construct.operation.to_string())
            .collect();
        let is_exotic = |construct: &&Construct| {
            construct.exotic().as_deref() == Some(construct.rarest_element())
        };
        let is_special =
            |construct: &&Construct| SPECIAL_ELEMENTS.contains(&construct.rarest_element());
        let rarest = constructs
            .iter()
            .find(is_exotic)
            .or_else(|| essential.iter().find(is_special));
        Self {
            glue: constructs
                .iter()
                .map(|construct| construct.operation.to_string())
                .filter(|operation| GLUE.contains(&&**operation))
                .collect(),
            operations: operations.into_iter().collect(),
            element: rarest.map(|construct| construct.rarest_element().to_owned()),
        }
    }

    /// Whether a program with these constructs has all that this takes.
    pub fn may_be_in(&self, program: &[Construct]) -> bool {
        let has_operation = |operation: &String| {
            program
                .iter()
                .any(|construct| construct.operation == *operation)
        };
        let has_element = |element: &String| {
            program
                .iter()
                .any(|construct| construct.rarest_element() == element)
        };
        // A rare type is evidence enough, whatever leads up to it.
        let has_the_rest = self
            .element
            .as_ref()
            .map_or_else(|| self.glue.iter().all(has_operation), has_element);
        has_the_rest && self.operations.iter().all(has_operation)
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_ir::Module;

    use super::Miscompile;

    fn of(body: &str) -> (Vec<String>, Option<String>) {
        let text = format!(
            "define void @f(float %x, i32 %n) {{\n{}\nret void\n}}",
            body.replace(';', "\n")
        );
        let cause = Miscompile::of(&Module::parse(&text).unwrap().constructs());
        (cause.operations, cause.element)
    }

    #[test]
    fn glue_and_ordinary_types_make_no_other_cause() {
        let to_bool = of("%b = fptoui float %x to i1");
        assert_eq!(
            to_bool,
            of("%d = bitcast i32 %n to float; %b = fptoui float %d to i1; %w = zext i1 %b to i32")
        );
        assert_ne!(to_bool, of("%b = fptoui float %x to i64"));
        assert_eq!(
            of("%r = frem float %x, %x"),
            of("%r = frem <2 x double> poison, poison")
        );
        assert_eq!(
            of("%t = trunc i32 %n to i24; %r = sext i24 %t to i32").0,
            ["sext", "trunc"]
        );
    }
}
