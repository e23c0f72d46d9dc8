//! Metadata nodes, and what those on an access say about aliasing.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use warpsmith_ir::{Module, Text};

use crate::stop::NotModelled;

/// The attachments that [`AliasMetadata`] stands for.
pub(super) const ALIAS_KINDS: [&str; 4] = ["!tbaa", "!alias.scope", "!noalias", "!invariant.load"];
/// No front end nests types this deep, so such a path is a circle.
const LONGEST_TYPE_PATH: usize = 100;

/// The numbered nodes of a module.
pub(super) struct Nodes<'m>(FxHashMap<&'m str, &'m str>);

impl<'m> Nodes<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        let nodes = module.entities.iter().filter_map(|entity| {
            let (name, body) = entity.text.split_once('=')?;
            name.starts_with('!').then(|| (name.trim(), body))
        });
        Self(nodes.collect())
    }

    /// The operands of a node that is given by its name or spelled out.
    pub(super) fn operands(&self, node: &'m str) -> Option<Vec<&'m str>> {
        let text = self.0.get(node).copied().unwrap_or(node);
        let inner = text.split_once("!{")?.1.trim_end().strip_suffix('}')?;
        let (mut depth, mut is_quoted) = (0, false);
        let is_separator = |character| {
            match character {
                '"' => is_quoted = !is_quoted,
                '{' if !is_quoted => depth += 1,
                '}' if !is_quoted => depth -= 1,
                _ => {}
            }
            character == ',' && depth == 0 && !is_quoted
        };
        let operands = inner.split(is_separator).map(str::trim);
        Some(operands.filter(|operand| !operand.is_empty()).collect())
    }

    fn scopes(&self, list: &'m str) -> Option<Vec<Scope>> {
        let scope = |name: &'m str| {
            Some(Scope {
                domain: (*self.operands(name)?.get(1)?).into(),
                name: name.into(),
            })
        };
        self.operands(list)?.into_iter().map(scope).collect()
    }

    /// The types that hold the byte at `offset` of a type, from that type to the root, with the byte's offset in each.
    fn type_path(&self, mut ty: &'m str, mut offset: u64) -> Option<Vec<(SmolStr, u64)>> {
        let mut path = Vec::new();
        while path.len() < LONGEST_TYPE_PATH {
            path.push((ty.into(), offset));
            let operands = self.operands(ty)?;
            let Some((name, members @ [_, ..])) = operands.split_first() else {
                return Some(path);
            };
            // A node in the newer format starts with its parent.
            name.strip_prefix("!\"")?;
            let start = |member: &[&str]| member.get(1).map_or(Some(0), |text| number(text));
            let member = members
                .chunks(2)
                .rfind(|member| start(member) <= Some(offset))?;
            (ty, offset) = (member[0], offset - start(member)?);
        }
        None
    }
}

fn number(operand: &str) -> Option<u64> {
    operand.split_whitespace().last()?.parse().ok()
}

#[derive(Debug, PartialEq, Eq)]
struct Scope {
    domain: SmolStr,
    name: SmolStr,
}

/// A `!tbaa` tag.
#[derive(Debug, PartialEq, Eq)]
struct TypeTag {
    /// From the struct that is accessed, through its members, to the root.
    path: Vec<(SmolStr, u64)>,
    /// From the scalar type that is accessed to the root.
    ancestors: Vec<SmolStr>,
}

impl TypeTag {
    fn may_alias(&self, other: &Self) -> bool {
        // Types with different roots promise nothing about each other.
        let Some(common) = self
            .ancestors
            .iter()
            .find(|ty| other.ancestors.contains(ty))
        else {
            return true;
        };
        let verdict = self
            .holds(other, common)
            .or_else(|| other.holds(self, common));
        verdict.unwrap_or(false)
    }

    /// If `inner` may be an access to a part of this tag's struct, whether it may be to the same part.
    fn holds(&self, inner: &Self, common: &SmolStr) -> Option<bool> {
        if self.path[0].0 == *common && self.ancestors[0] == *common {
            return Some(true);
        }
        let (base, offset) = &inner.path[0];
        let (_, own) = self.path.iter().find(|(ty, _)| ty == base)?;
        Some(own == offset)
    }
}

/// What the metadata of an instruction promises about the memory that the instruction accesses.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct AliasMetadata {
    tag: Option<TypeTag>,
    scopes: Vec<Scope>,
    excluded_scopes: Vec<Scope>,
    pub(super) is_invariant: bool,
}

impl AliasMetadata {
    pub(super) fn of<'m>(attachments: &'m [Text], nodes: &Nodes<'m>) -> Result<Self, NotModelled> {
        let mut metadata = Self::default();
        for (kind, node) in attachments.iter().filter_map(|text| text.split_once(' ')) {
            if metadata.add(kind, node, nodes).is_none() {
                return Err(NotModelled::new(format!("this form of `{kind}`")));
            }
        }
        Ok(metadata)
    }

    fn add<'m>(&mut self, kind: &str, node: &'m str, nodes: &Nodes<'m>) -> Option<()> {
        match kind {
            "!alias.scope" => self.scopes = nodes.scopes(node)?,
            "!noalias" => self.excluded_scopes = nodes.scopes(node)?,
            "!invariant.load" => self.is_invariant = true,
            "!tbaa" => {
                let (base, accessed, offset, constant) = match nodes.operands(node)?[..] {
                    // The oldest format has a scalar type for a tag.
                    [name, ref rest @ ..] if name.starts_with("!\"") => {
                        (node, node, 0, rest.get(1).copied())
                    }
                    [base, accessed, offset, ref rest @ ..] => {
                        (base, accessed, number(offset)?, rest.first().copied())
                    }
                    _ => return None,
                };
                let ancestors = nodes.type_path(accessed, 0)?.into_iter().map(|(ty, _)| ty);
                self.is_invariant |= constant.and_then(number) == Some(1);
                self.tag = Some(TypeTag {
                    path: nodes.type_path(base, offset)?,
                    ancestors: ancestors.collect(),
                });
            }
            _ => {}
        }
        Some(())
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// If the two accesses promise never to conflict, what to call a conflict.
    pub(super) fn separation_from(&self, other: &Self) -> Option<&'static str> {
        if self.is_invariant || other.is_invariant {
            return Some("a store to memory that metadata calls invariant");
        }
        if self.excludes(other) || other.excludes(self) {
            return Some("an access that breaks its alias scopes");
        }
        let may_alias = self.tag.as_ref()?.may_alias(other.tag.as_ref()?);
        (!may_alias).then_some("an access that breaks its `!tbaa` type")
    }

    /// Whether there is a domain in which this access excludes every scope that the other has.
    fn excludes(&self, other: &Self) -> bool {
        other.scopes.iter().any(|first| {
            let mut in_domain = other
                .scopes
                .iter()
                .filter(|scope| scope.domain == first.domain);
            in_domain.all(|scope| self.excluded_scopes.contains(scope))
        })
    }
}
