//! What a function and its callees ask of a launch.

use rustc_hash::FxHashSet;
use warpsmith_ir::{Function, Inst, Module, Op, Value};

use crate::position::{Coordinate, Query};

/// Parts of the names of functions that wait for the whole block.
const BLOCK_WIDE: &[&str] = &[
    "nvvm.barrier",
    "nvvm.bar.sync",
    "amdgcn.s.barrier",
    "7barrier",
    "with.group.sync",
    "work_group_",
];
/// Parts of the names of functions that take values from other lanes, or tell the lanes apart.
#[rustfmt::skip]
const WAVE_WIDE: &[&str] = &[
    "nvvm.shfl", "nvvm.vote", "nvvm.match", "nvvm.redux", "sreg.lane", "amdgcn.read", "amdgcn.writelane", "ballot",
    "amdgcn.ds.bpermute", "amdgcn.ds.swizzle", ".dpp", "amdgcn.permlane", "amdgcn.wave.", "amdgcn.mbcnt", ".lds",
];

/// What a function and its callees ask of a launch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demands {
    /// In how many dimensions it tells threads apart, and in how many blocks.
    pub(crate) thread_dimensions: usize,
    pub(crate) block_dimensions: usize,
    pub(crate) has_barriers: bool,
    pub(crate) has_collectives: bool,
    pub(crate) uses_shared_variables: bool,
    pub(crate) uses_implicit_arguments: bool,
    /// The block that its attributes or metadata require.
    pub(crate) required_block: Option<[u32; 3]>,
    /// The least and the most threads that they allow in a block.
    pub(crate) block_sizes: (u32, u32),
}

impl Demands {
    pub(crate) fn of(function: &Function, module: &Module) -> Self {
        let mut demands = Self::default();
        let (mut seen, mut open) = (FxHashSet::from_iter([&function.name]), vec![function]);
        while let Some(next) = open.pop() {
            for inst in next.insts() {
                demands.add(inst, module);
                let callee = inst
                    .callee()
                    .filter(|callee| !callee.starts_with("llvm.") && seen.insert(callee));
                open.extend(callee.and_then(|callee| module.function(callee)));
            }
        }
        demands.read_bounds(function, module);
        demands
    }

    /// Whether its threads do different things, even on the same arguments.
    pub(crate) fn needs_a_block(&self) -> bool {
        self.thread_dimensions + self.block_dimensions > 0 || self.has_barriers
    }

    fn add(&mut self, inst: &Inst, module: &Module) {
        for global in module.globals.iter().filter(|global| global.space == 3) {
            let names_it = |value: &Value| match value {
                Value::Global(name) => *name == global.name,
                Value::Literal(expression) => expression.contains(&format!("@{}", global.name)),
                _ => false,
            };
            self.uses_shared_variables |=
                inst.operands.iter().any(|operand| names_it(&operand.value));
        }
        let Op::Call(_) = inst.op else { return };
        let Some(callee) = inst.callee() else {
            let Some(Value::Literal(assembly)) = inst.operands.last().map(|operand| &operand.value)
            else {
                return;
            };
            self.has_collectives |= ["shfl", "vote", "redux", "%lane"]
                .iter()
                .any(|word| assembly.contains(word));
            self.has_barriers |= ["bar.sync", "%tid", "s_barrier"]
                .iter()
                .any(|word| assembly.contains(word));
            return;
        };
        self.has_barriers |= BLOCK_WIDE.iter().any(|part| callee.contains(part));
        self.has_collectives |= WAVE_WIDE.iter().any(|part| callee.contains(part));
        self.uses_implicit_arguments |= callee == "llvm.amdgcn.implicitarg.ptr";
        if let Some(Query {
            coordinate,
            dimension,
        }) = Query::of_function(callee)
        {
            let argument = || {
                inst.arguments()
                    .first()?
                    .value
                    .index()
                    .map(|index| index as usize)
            };
            let dimensions = dimension
                .or_else(argument)
                .map_or(2, |dimension| dimension.min(2) + 1);
            if matches!(coordinate, Coordinate::Thread | Coordinate::GlobalThread) {
                self.thread_dimensions = self.thread_dimensions.max(dimensions);
            }
            if matches!(coordinate, Coordinate::Block | Coordinate::GlobalThread) {
                self.block_dimensions = self.block_dimensions.max(dimensions);
            }
        }
    }

    fn read_bounds(&mut self, function: &Function, module: &Module) {
        let numbers = |text: &str| -> Vec<u32> {
            let words = text
                .split([',', '}'])
                .filter_map(|item| item.split_whitespace().last());
            words.filter_map(|word| word.parse().ok()).collect()
        };
        let attribute = |key| module.function_attribute(function, key).map(numbers);
        let attached = function.attributes.iter().find_map(|text| {
            let node = text.strip_prefix("!reqd_work_group_size ")?;
            let mut nodes = module
                .entities
                .iter()
                .filter_map(|entity| entity.text.split_once(" = "));
            Some(numbers(
                nodes
                    .find(|(name, _)| *name == node)
                    .map_or(node, |(_, body)| body),
            ))
        });
        let annotated = |key: &str| {
            let sizes =
                ["x", "y", "z"].map(|axis| annotation(function, module, &format!("{key}{axis}")));
            sizes
                .iter()
                .any(Option::is_some)
                .then(|| sizes.map(|size| size.unwrap_or(1)).to_vec())
        };
        let required = attached
            .or_else(|| attribute("nvvm.reqntid"))
            .or_else(|| attribute("hlsl.numthreads"))
            .or_else(|| annotated("reqntid"));
        self.required_block =
            required.map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)));
        let most = attribute("nvvm.maxntid").or_else(|| annotated("maxntid"));
        self.block_sizes = match (attribute("amdgpu-flat-work-group-size").as_deref(), most) {
            (Some(&[least, most]), _) => (least, most),
            (_, Some(sizes)) => (1, sizes.into_iter().fold(1, u32::saturating_mul)),
            _ => (1, 1024),
        };
    }
}

/// A function's value for a key in `!nvvm.annotations`, where older versions of LLVM keep it.
pub(crate) fn annotation(function: &Function, module: &Module, key: &str) -> Option<u32> {
    let (name, key) = (format!("@{},", function.name), format!("!\"{key}\", i32 "));
    let mut nodes = module
        .entities
        .iter()
        .filter(|entity| entity.text.contains(&name));
    nodes.find_map(|entity| {
        entity
            .text
            .split_once(&key)?
            .1
            .split([',', '}'])
            .next()?
            .parse()
            .ok()
    })
}
