//! Which declarations a set of roots needs, judged by names and their scopes.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::Change;
use super::outline::{Declaration, Kind};
use super::program::Program;
use super::scopes::Lookups;
use super::tokens::Tokens;

/// How much to keep that is not provably named. Each level keeps more than the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Caution {
    /// The same as the next, and only from the namespaces in which a needed name is looked up.
    Scopes,
    /// Overloads, operators and specialisations only if the classes in their signatures are needed.
    Signatures,
    /// Everything that bears a needed name, and what the compiler looks up by itself.
    Names,
    /// Also every member of a needed class, and every pragma.
    Classes,
}

impl Caution {
    pub(super) const ALL: [Self; 4] = [Self::Scopes, Self::Signatures, Self::Names, Self::Classes];
}

/// Names that range-based loops, structured bindings, braces and kernel launches use without spelling them.
const IMPLICIT: &[&str] = &[
    "begin",
    "end",
    "get",
    "tuple_size",
    "tuple_element",
    "initializer_list",
    "sycl_kernel_launch",
    "__init",
    "__finalize",
    "cudaConfigureCall",
    "__cudaPushCallConfiguration",
    "hipConfigureCall",
    "__hipPushCallConfiguration",
];

/// Deletes all that the declarations at `roots` do not need.
pub(super) fn keep_only(program: &Program, roots: &[usize], caution: Caution) -> Change {
    let outline = program.outline();
    let mut liveness = Liveness::new(program, caution);
    for &root in roots {
        liveness.mark(root);
    }
    liveness.spread();
    let live = liveness.live;
    let dead = outline
        .iter()
        .zip(&live)
        .filter(|(dead, is_live)| !**is_live && dead.parent.is_none_or(|parent| live[parent]));
    dead.fold(Change::default(), |change, (dead, _)| {
        change.delete(dead.span.clone())
    })
}

struct Liveness<'a> {
    tokens: &'a Tokens,
    outline: &'a [Declaration],
    caution: Caution,
    /// How often each name is declared outside classes.
    declared: FxHashMap<&'a str, usize>,
    classes: FxHashSet<&'a str>,
    live: Vec<bool>,
    mentioned: FxHashSet<String>,
    /// Where those are looked up, if that counts.
    lookups: Option<Lookups<'a>>,
    namespaces: FxHashSet<&'a str>,
}

impl<'a> Liveness<'a> {
    fn new(program: &'a Program, caution: Caution) -> Self {
        let (tokens, outline) = (&program.tokens, program.outline());
        let free = || outline.iter().filter(|declaration| !declaration.is_member);
        let names =
            |declaration: &'a Declaration| declaration.names.iter().map(|&name| tokens.at(name));
        let implicit = IMPLICIT.iter().filter(|_| caution >= Caution::Names);
        Self {
            tokens,
            outline,
            caution,
            declared: free().flat_map(names).counts().into_iter().collect(),
            classes: free()
                .filter(|declaration| declaration.kind == Kind::Class)
                .flat_map(names)
                .collect(),
            live: vec![false; outline.len()],
            mentioned: implicit.map(|&name| name.to_owned()).collect(),
            lookups: (caution == Caution::Scopes).then(|| Lookups::new(tokens, outline)),
            namespaces: FxHashSet::default(),
        }
    }

    fn spread(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            // Names are declared before they are used, so going backwards takes few rounds.
            for id in (0..self.outline.len()).rev() {
                if !self.live[id] && self.is_needed(&self.outline[id]) {
                    self.mark(id);
                    changed = true;
                }
            }
        }
    }

    /// Keeps a declaration and the scopes around it.
    fn mark(&mut self, id: usize) {
        let mut next = Some(id);
        while let Some(id) = next.filter(|&id| !self.live[id]) {
            let declaration = &self.outline[id];
            (self.live[id], next) = (true, declaration.parent);
            if declaration.kind == Kind::Namespace {
                self.namespaces
                    .extend(declaration.names.iter().map(|&name| self.tokens.at(name)));
                continue;
            }
            let members = declaration
                .body
                .clone()
                .filter(|_| declaration.kind == Kind::Class);
            let (span, members) = (
                &declaration.span,
                members.unwrap_or(declaration.span.end..declaration.span.end),
            );
            for at in (span.start..members.start).chain(members.end..span.end) {
                if let Some(lookups) = self.lookups.as_mut().filter(|_| self.tokens.is_word(at)) {
                    lookups.note(declaration, at);
                }
                if let Some(line) = self.tokens.directive(at) {
                    self.mentioned
                        .extend(line.all().map(|word| line.at(word).to_owned()));
                } else if !self.mentioned.contains(self.tokens.at(at)) {
                    self.mentioned.insert(self.tokens.at(at).to_owned());
                }
            }
        }
    }

    fn is_needed(&self, declaration: &'a Declaration) -> bool {
        let tokens = self.tokens;
        if declaration.is_member && declaration.parent.is_some_and(|class| !self.live[class]) {
            return false;
        }
        let is_in_use = |namespace: &str| self.namespaces.contains(namespace);
        let is_reached = |name: usize| {
            self.lookups
                .as_ref()
                .is_none_or(|lookups| lookups.reaches(declaration, name, is_in_use))
        };
        let is_named = declaration
            .names
            .iter()
            .any(|&name| self.mentioned.contains(tokens.at(name)) && is_reached(name));
        let span = declaration.span.clone();
        match declaration.kind {
            Kind::Directive => tokens
                .directive(span.start)
                .is_some_and(|line| self.needs_directive(&line)),
            _ if declaration.is_member && self.caution == Caution::Classes => true,
            Kind::Namespace | Kind::Other => false,
            Kind::Context => {
                let is_in_use = declaration.parent.is_none_or(|scope| self.live[scope]);
                declaration.is_member
                    || (is_in_use && self.namespaces.contains(tokens.before(span.end - 1)))
            }
            // Fields decide a class's layout and the meaning of its initialisers.
            Kind::Variable if declaration.is_member => {
                is_named || !tokens.contains(span, &["static", "enum"])
            }
            Kind::Class if declaration.is_member => is_named || declaration.names.is_empty(),
            Kind::Operator => {
                self.is_operator_used(declaration)
                    && (declaration.is_member
                        || self
                            .classes_in(declaration)
                            .any(|class| self.mentioned.contains(class)))
                    && self.fits(declaration)
            }
            _ => {
                let is_overloaded = |&name: &usize| {
                    declaration.is_member || self.declared.get(tokens.at(name)) > Some(&1)
                };
                is_named && (!declaration.names.iter().any(is_overloaded) || self.fits(declaration))
            }
        }
    }

    fn needs_directive(&self, line: &Tokens) -> bool {
        match line.at(0) {
            "define" | "undef" => {
                self.mentioned.contains(line.at(1)) || self.caution == Caution::Classes
            }
            "pragma" => !matches!(line.at(1), "GCC" | "once") || self.caution == Caution::Classes,
            _ => line.is_word(0),
        }
    }

    fn is_operator_used(&self, operator: &Declaration) -> bool {
        let head = operator.span.start
            ..operator
                .signature
                .as_ref()
                .map_or(operator.span.end, |list| list.start);
        let symbol = head
            .into_iter()
            .find(|&at| self.tokens.before(at) == "operator");
        symbol
            .is_none_or(|at| self.tokens.is_word(at) || self.mentioned.contains(self.tokens.at(at)))
    }

    /// Whether the types in its signature exist in what is kept, so that it could be chosen.
    fn fits(&self, declaration: &Declaration) -> bool {
        self.caution > Caution::Signatures
            || self
                .classes_in(declaration)
                .all(|class| self.mentioned.contains(class))
    }

    fn classes_in(&self, declaration: &Declaration) -> impl Iterator<Item = &str> {
        let tokens = self.tokens;
        let is_trait = move |at: usize| tokens.at(tokens.skip(at + 1)) == "::";
        let signature = tokens
            .outermost(declaration.signature.clone().unwrap_or_default())
            .filter(move |&at| !is_trait(at));
        // The `S` of an out-of-line `S<T>::f`.
        let head =
            declaration.span.start..declaration.signature.as_ref().map_or(0, |list| list.start);
        let owner = tokens.outermost(head).filter(move |&at| {
            tokens.is_word(at)
                && is_trait(at)
                && matches!(tokens.at(tokens.skip(at + 1) + 2), "(" | "=" | "[")
        });
        signature
            .chain(owner)
            .map(|at| tokens.at(at))
            .filter(|word| self.classes.contains(word))
    }
}
