//! Which namespaces a mention of a name can reach. It errs on the side of reaching.
//!
//! A namespace goes by its last name alone, so `a::detail` and `b::detail` are one.

use rustc_hash::FxHashSet;

use super::outline::{Declaration, Kind};
use super::tokens::Tokens;

/// The name of the global namespace.
const GLOBAL: &str = "";

/// The names that have been mentioned, each with where it is looked up.
pub(super) struct Lookups<'a> {
    tokens: &'a Tokens,
    outline: &'a [Declaration],
    namespaces: FxHashSet<&'a str>,
    /// The namespaces that a using-directive names. What they hold may be found from anywhere.
    opened: FxHashSet<&'a str>,
    /// Each pair is a namespace, and a name that is looked up there.
    in_namespace: FxHashSet<(&'a str, &'a str)>,
    /// Names that are called without a qualifier, so that their arguments' namespaces are searched too.
    called: FxHashSet<&'a str>,
    /// Names after a qualifier that is no namespace's own name, such as an alias.
    anywhere: FxHashSet<&'a str>,
}

impl<'a> Lookups<'a> {
    pub(super) fn new(tokens: &'a Tokens, outline: &'a [Declaration]) -> Self {
        let namespaces = outline
            .iter()
            .filter(|declaration| declaration.kind == Kind::Namespace);
        let directives = tokens
            .all()
            .filter(|&at| (tokens.before(at), tokens.at(at)) == ("using", "namespace"));
        let opened = directives.filter_map(|start| {
            (start..tokens.all().end)
                .take_while(|&at| tokens.at(at) != ";")
                .last()
        });
        Self {
            tokens,
            outline,
            namespaces: namespaces
                .flat_map(|namespace| names_of(tokens, namespace))
                .collect(),
            opened: opened.map(|at| tokens.at(at)).collect(),
            in_namespace: FxHashSet::default(),
            called: FxHashSet::default(),
            anywhere: FxHashSet::default(),
        }
    }

    /// The namespaces around a declaration, from the innermost outwards.
    fn around(
        &self,
        declaration: &'a Declaration,
    ) -> impl Iterator<Item = &'a Declaration> + use<'a> {
        let outline = self.outline;
        let parents = std::iter::successors(declaration.parent, move |&id| outline[id].parent);
        parents
            .map(move |id| &outline[id])
            .filter(|scope| scope.kind == Kind::Namespace)
    }

    /// Notes the word at `at`, which is in `declaration`.
    pub(super) fn note(&mut self, declaration: &'a Declaration, at: usize) {
        let tokens = self.tokens;
        let name = tokens.at(at);
        match (tokens.before(at), tokens.at(at.wrapping_sub(2))) {
            ("." | "->", _) => {}
            ("::", qualifier) if self.namespaces.contains(qualifier) => {
                self.in_namespace.extend([(qualifier, name)])
            }
            // A class template's members are not in any namespace.
            ("::", ">") => {}
            ("::", _) => self.anywhere.extend([name]),
            _ => {
                let scopes = self
                    .around(declaration)
                    .flat_map(|namespace| names_of(tokens, namespace));
                self.in_namespace
                    .extend(scopes.chain([GLOBAL]).map(|scope| (scope, name)));
                if tokens.at(at + 1) == "(" && !declaration.names.contains(&at) {
                    self.called.insert(name);
                }
            }
        }
    }

    /// Whether a mention so far could mean `declaration` by its name at `at`. `is_in_use` tells whether anything
    /// in a namespace is needed.
    pub(super) fn reaches(
        &self,
        declaration: &'a Declaration,
        at: usize,
        is_in_use: impl Fn(&str) -> bool,
    ) -> bool {
        let (tokens, name) = (self.tokens, self.tokens.at(at));
        // A member and a definition outside its class or namespace are found by other ways.
        if declaration.is_member || tokens.before(at) == "::" || self.anywhere.contains(name) {
            return true;
        }
        let is_called = declaration.kind == Kind::Function && self.called.contains(name);
        for namespace in self.around(declaration) {
            let Some(scope) = names_of(tokens, namespace).last() else {
                continue;
            };
            if self.in_namespace.contains(&(scope, name))
                || self.opened.contains(scope)
                || (is_called && is_in_use(scope))
            {
                return true;
            }
            // What an inline namespace holds is in the one around it too.
            if tokens.at(namespace.span.start) != "inline" {
                return false;
            }
        }
        true
    }
}

/// The names in `namespace a::b {`.
fn names_of<'a>(
    tokens: &'a Tokens,
    namespace: &Declaration,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let last = namespace.names.first().copied();
    last.into_iter().flat_map(|last| {
        (tokens.path_start(last)..=last)
            .step_by(2)
            .map(|at| tokens.at(at))
    })
}
