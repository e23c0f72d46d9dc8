//! Which types an operation takes, and drawing one of them.

use itertools::{Itertools, iproduct};
use warpsmith_ir::{Float, Type};

use super::builder::Builder;
use super::config::{Config, MANY_MEMBERS, MAX_AGGREGATE_DEPTH, MEMBERS, WIDEST_VECTOR};
use super::dice::Percent;
use super::operation::{Domain, Elements, is_everyday_type};

/// An aggregate is packed, has no members, or has many.
const ODD_AGGREGATE: Percent = 12;
/// How often to draw before giving up on a domain that the config hardly serves.
const ATTEMPTS: usize = 6;

fn shaped(element: &Type, lanes: u32) -> Type {
    let most = element
        .bits()
        .map_or(lanes, |bits| (WIDEST_VECTOR / bits) as u32);
    if lanes == 0 {
        element.clone()
    } else {
        element.vector(lanes.min(most))
    }
}

/// The types of a first sweep: those scalars of the config that back ends treat differently, then a few
/// of each other shape.
pub(super) fn sweep(config: &Config) -> Vec<Type> {
    const SWEPT_WIDTHS: &[u32] = &[1, 8, 32, 64, 128, 24, 65];
    const FEW: usize = 4;
    let all = config.elements.iter().unique().collect_vec();
    let is_swept = |ty: &&Type| {
        all.len() <= FEW || !matches!(ty, Type::Int(bits) if !SWEPT_WIDTHS.contains(bits))
    };
    let elements = all
        .iter()
        .copied()
        .filter(is_swept)
        .sorted_by_key(|ty| !matches!(ty, Type::Float(_)))
        .collect_vec();
    let scalars = elements
        .iter()
        .filter(|_| config.lanes.contains(&0))
        .map(|&ty| ty.clone());
    // Each element comes in one shape here; random probes get to the others.
    let vectors = elements
        .iter()
        .zip([4, 2, 3, 2, 2, 2, 3, 12].into_iter().cycle())
        .map(|(ty, lanes)| ty.vector(lanes))
        .chain(elements.iter().step_by(FEW).map(|ty| ty.vector(1)));
    let aggregates = elements.iter().flat_map(|&ty| {
        [
            Type::Array(2, ty.clone().into()),
            Type::structure([Type::Int(8), ty.vector(2)]),
        ]
    });
    scalars
        .chain(vectors)
        .chain(aggregates)
        .chain([Type::structure([])])
        .collect()
}

/// The config's numbers of 8 to 64 bits. Pairs come first, since new CPUs mostly add instructions for those.
pub(super) fn ordinary(config: &Config) -> Vec<Type> {
    let elements = config.elements.iter().unique();
    let numbers = elements.filter(|ty| matches!(ty.bits(), Some(8 | 16 | 32 | 64)));
    let lanes = [2, 0, 4]
        .into_iter()
        .filter(|lanes| config.lanes.contains(lanes));
    iproduct!(lanes, numbers)
        .map(|(lanes, element)| shaped(element, lanes))
        .collect()
}

/// Each element of the config in each of its widths: first bare, then in an array, a struct and a packed struct.
pub(super) fn product(config: &Config) -> Vec<Type> {
    let bare = iproduct!(&config.lanes, &config.elements)
        .map(|(&lanes, element)| shaped(element, lanes))
        .unique()
        .collect_vec();
    let wrapped = bare.iter().flat_map(|ty| {
        let in_struct = |packed| Type::Struct {
            fields: [Type::Int(8), ty.clone()].into(),
            packed,
        };
        [
            Type::Array(2, ty.clone().into()),
            in_struct(false),
            in_struct(true),
        ]
    });
    bare.iter().cloned().chain(wrapped).collect()
}

impl Builder<'_, '_> {
    /// A type of `domain`, made of the config's elements and shapes.
    pub(super) fn type_in(&mut self, domain: Domain) -> Option<Type> {
        (0..ATTEMPTS).find_map(|_| {
            let ty = match domain {
                Domain::Aggregates => self.aggregate(1),
                Domain::Any => self.any_type(0),
                Domain::ScalarOf(_) => self.element(),
                Domain::VectorOf(_) => shaped(&self.element(), self.lanes().max(2)),
                Domain::Of(_) | Domain::NarrowOf(_) | Domain::InShader(..) | Domain::Fixed => {
                    shaped(&self.element(), self.lanes())
                }
            };
            domain.accepts(&ty).then_some(ty)
        })
    }

    /// A scalar of `elements` that also `suits`: from the config if that has one, else a common one.
    pub(super) fn other_scalar(
        &mut self,
        elements: Elements,
        suits: impl Fn(&Type) -> bool,
    ) -> Option<Type> {
        const FROM_CONFIG: Percent = 70;
        let floats = [
            Float::Float,
            Float::Half,
            Float::Bfloat,
            Float::Double,
            Float::Fp128,
        ]
        .map(Type::Float);
        let common = [32, 64, 16, 8, 1, 128]
            .map(Type::Int)
            .into_iter()
            .chain(floats)
            .filter(|ty| !self.config.is_everyday || is_everyday_type(ty))
            .collect_vec();
        let fitting = |types: &[Type]| {
            types
                .iter()
                .filter(|ty| elements.accepts(ty) && suits(ty))
                .cloned()
                .collect_vec()
        };
        let own = if self.dice.chance(FROM_CONFIG) {
            fitting(&self.config.elements)
        } else {
            Vec::new()
        };
        self.dice
            .pick(&if own.is_empty() {
                fitting(&common)
            } else {
                own
            })
            .cloned()
    }

    pub(super) fn lanes(&mut self) -> u32 {
        self.dice.pick(&self.config.lanes).copied().unwrap_or(0)
    }

    fn element(&mut self) -> Type {
        self.dice
            .pick(&self.config.elements)
            .cloned()
            .unwrap_or(Type::I32)
    }

    pub(super) fn any_type(&mut self, depth: u32) -> Type {
        const USUAL: Percent = 30;
        if depth < MAX_AGGREGATE_DEPTH && self.dice.chance(self.config.aggregates.unwrap_or(USUAL))
        {
            self.aggregate(depth + 1)
        } else {
            shaped(&self.element(), self.lanes())
        }
    }

    fn aggregate(&mut self, depth: u32) -> Type {
        if depth == 1 && self.dice.chance(ODD_AGGREGATE / 2) {
            return Type::Array(self.dice.within(MANY_MEMBERS).into(), self.element().into());
        }
        let members = if self.dice.chance(ODD_AGGREGATE) {
            0
        } else {
            self.dice.size(&MEMBERS)
        };
        if self.dice.chance(50) {
            Type::Array(members.into(), self.any_type(depth).into())
        } else {
            let fields = (0..members).map(|_| self.any_type(depth)).collect();
            Type::Struct {
                fields,
                packed: self.dice.chance(ODD_AGGREGATE),
            }
        }
    }
}
