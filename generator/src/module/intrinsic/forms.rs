//! The ways to call an intrinsic: its types, its immediates, and how free its other operands are.

use arbitrary::Unstructured;
use itertools::Itertools;
use warpsmith_ir::{Name, Param, Type};

use super::super::config::Config;
use super::super::dice::Dice;
use super::declaration::{Intrinsic, substituted};
use super::overloads;

/// How many sets of immediates a form's variants have, besides its own.
const OTHER_IMMEDIATES: usize = 2;
/// A range with more values than this is cut short.
const MOST_CHOICES: usize = 16;

/// What an intrinsic's first immediate may be, by a part of its name, where 0 and 1 are wrong or dull.
#[rustfmt::skip]
const FIRST_IMMEDIATES: &[(&str, &[i64])] = &[
    ("amdgcn.icmp", &[32, 33, 36, 40]), ("amdgcn.fcmp", &[1, 4, 7, 14]), ("dpp8", &[1, 5]), (".dpp", &[1, 257, 320]),
    ("load.lds", &[4, 2, 1]), ("amdgcn.load.to.lds", &[4, 2, 1]), ("iglp.opt", &[0, 1, 2, 3]),
    ("sched.barrier", &[0, 1, 8, 128]), ("sched.group.barrier", &[8, 2, 32, 256]), ("wave.reduce", &[0, 1, 2]),
    ("s.barrier.", &[-1]), ("barrier.state", &[-1]), ("setmaxnreg", &[24, 64, 256]),
    ("image.atomic", &[0]), ("image.gather4", &[1, 2, 8]), ("image.msaa", &[1, 2, 8]), ("image.", &[15]),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Argument {
    Value(Type),
    /// An operand that must be a constant, and the values that it may have.
    Immediate {
        ty: Type,
        value: i64,
        choices: Vec<i64>,
    },
    /// An integer that is kept constant, because some must be without being declared so.
    Pinned {
        ty: Type,
        value: i64,
    },
}

impl Argument {
    pub(super) fn ty(&self) -> &Type {
        match self {
            Self::Value(ty) | Self::Immediate { ty, .. } | Self::Pinned { ty, .. } => ty,
        }
    }
}

/// Where the operands of a call may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operands {
    /// From a kernel's parameters, so that they are the same in all lanes.
    Uniform,
    Any,
}

/// One way to call an intrinsic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub(super) callee: Name,
    pub(super) result: Type,
    pub(super) arguments: Vec<Argument>,
    pub(super) operands: Operands,
    /// The types that it is overloaded on, if a declaration has told them.
    pub(super) types: Vec<Type>,
}

impl Config {
    /// The calls of an intrinsic that are likeliest to compile, one for each set of types that it may have.
    pub fn forms(&self, intrinsic: &Intrinsic) -> Vec<Form> {
        let candidates = overloads::candidates(self, intrinsic);
        let forms = candidates.into_iter().map(|types| intrinsic.form(types));
        forms.collect()
    }

    /// Calls of an intrinsic that differ from its `legal` form in one type. Few of them have an instruction.
    pub fn other_overloads(
        &self,
        intrinsic: &Intrinsic,
        legal: &Form,
        bytes: &mut Unstructured<'_>,
    ) -> Vec<Form> {
        let (mut dice, mut forms) = (Dice(bytes), Vec::new());
        for (at, ty) in legal.types.iter().enumerate() {
            for other in overloads::others(self, intrinsic, ty, &mut dice) {
                let mut types = legal.types.clone();
                types[at] = other;
                forms.push(intrinsic.form(types));
            }
        }
        forms
    }
}

impl Intrinsic {
    /// Whether it is overloaded on the types of its data, and not on those of a matrix unit or an image.
    pub fn has_plain_overloads(&self) -> bool {
        let is_special = ["mma", "mfma", ".image."].map(|part| self.name.contains(part));
        (1..=2).contains(&self.slots) && !is_special.contains(&true)
    }

    fn form(&self, types: Vec<Type>) -> Form {
        let suffixes = types.iter().map(|ty| format!(".{}", ty.mangled())).join("");
        Form {
            callee: format!("{}{suffixes}", self.name).into(),
            result: substituted(&self.result, &types),
            arguments: arguments(self, &types),
            operands: Operands::Uniform,
            types,
        }
    }
}

fn arguments(intrinsic: &Intrinsic, types: &[Type]) -> Vec<Argument> {
    let listed = FIRST_IMMEDIATES
        .iter()
        .find(|(part, _)| intrinsic.name.contains(part));
    let mut listed = listed.map(|(_, choices)| choices.to_vec());
    let is_image = intrinsic.name.contains(".image.");
    // With nothing but constants a call could be folded, and would pass on a CPU that lacks it.
    let mut has_value = intrinsic
        .params
        .iter()
        .any(|param| !matches!(param.ty, Type::Int(..=64)));
    let argument = |param: &Param| {
        let ty = substituted(&param.ty, types);
        if param
            .attributes
            .iter()
            .any(|attribute| attribute == "immarg")
        {
            // An image's later immediates change the type of its result.
            let usual = if is_image { vec![0] } else { vec![0, 1] };
            let choices = listed
                .take()
                .or_else(|| declared_range(param))
                .unwrap_or(usual);
            Argument::Immediate {
                ty,
                value: choices[0],
                choices,
            }
        } else if matches!(param.ty, Type::Int(..=64)) && std::mem::replace(&mut has_value, true) {
            Argument::Pinned { ty, value: 0 }
        } else {
            Argument::Value(ty)
        }
    };
    intrinsic.params.iter().map(argument).collect()
}

/// The values that `range(i32 0, 4)` allows.
fn declared_range(param: &Param) -> Option<Vec<i64>> {
    let range = param
        .attributes
        .iter()
        .find_map(|text| text.strip_prefix("range("))?;
    let (_, start, end) = range
        .split([' ', ',', ')'])
        .filter(|word| !word.is_empty())
        .collect_tuple()?;
    let values = (start.parse().ok()?..end.parse().ok()?)
        .take(MOST_CHOICES)
        .collect_vec();
    (!values.is_empty()).then_some(values)
}

impl Form {
    /// The name that it calls, with type suffixes.
    pub fn callee(&self) -> &str {
        &self.callee
    }

    /// The types of its results, if a kernel can feed them back into it, as into a matrix multiplication.
    pub(in super::super) fn accumulator_types(&self) -> Option<Vec<Type>> {
        let types = match &self.result {
            Type::Struct { fields, .. } => fields.to_vec(),
            other => vec![other.clone()],
        };
        let is_taken = |ty: &Type| self.arguments.contains(&Argument::Value(ty.clone()));
        (self.operands == Operands::Any && types.iter().all(is_taken)).then_some(types)
    }

    /// Bolder calls to try once this one has compiled: with operands that differ between lanes, and with other
    /// immediates.
    pub fn variants(&self, bytes: &mut Unstructured<'_>) -> Vec<Self> {
        let mut dice = Dice(bytes);
        let pinned = Self {
            operands: Operands::Any,
            ..self.clone()
        };
        let mut free = pinned.clone();
        for argument in &mut free.arguments {
            if let Argument::Pinned { ty, .. } = argument {
                *argument = Argument::Value(ty.clone());
            }
        }
        let mut variants = vec![free.clone(), pinned];
        for _ in 0..OTHER_IMMEDIATES {
            let other = variants.push_mut(free.clone());
            for argument in &mut other.arguments {
                if let Argument::Immediate { value, choices, .. } = argument {
                    *value = dice.pick(choices).copied().unwrap_or(*value);
                }
            }
        }
        variants.into_iter().unique().collect()
    }
}
