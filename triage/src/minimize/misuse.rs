//! Tells a crash that the user brought about from a bug, and names the nearest command or form that compiles.

use std::iter::once;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_driver::{
    Catalog, Flag, Format, Invocation, Kind, Machine, Options, Runner, Signature, Tool, Toolchain,
    Verdict, backend,
};
use warpsmith_ir::{Block, Float, Function, Inst, Module, Op, Target, Type};

use super::Effort;
use crate::compilation::disassemble;
use crate::{Compilation, control};

/// Intrinsics with a bit for each lane of a wave, and those whose operands are a matrix unit's registers.
const LANE_MASKS: &[&str] = &[
    "llvm.amdgcn.ballot",
    "llvm.amdgcn.inverse.ballot",
    "llvm.amdgcn.icmp",
    "llvm.amdgcn.fcmp",
];
const MATRIX_OPERATIONS: &[&str] = &["llvm.amdgcn.wmma", "llvm.amdgcn.swmmac", "llvm.amdgcn.mfma"];
/// Parts of the names of intrinsics that only move a value, and so should take any type.
const OF_ANY_TYPE: &[&str] = &[
    "lane",
    "wwm",
    "wqm",
    "set.inactive",
    ".dpp",
    "load",
    "ldg",
    "ldu",
];
/// Intrinsics that only the back end itself may write, as it lowers control flow.
const INTERNAL: &[&str] = &[
    "llvm.amdgcn.if",
    "llvm.amdgcn.else",
    "llvm.amdgcn.if.break",
    "llvm.amdgcn.loop",
    "llvm.amdgcn.end.cf",
];
/// Features that are a mode of a CPU. Turning on any other would give instructions that it does not have.
const MODES: &[&str] = &["wavefrontsize32", "wavefrontsize64"];

/// What the user should change, if the reduced `module` or its command is to blame.
pub(super) fn advice(
    effort: &Effort<'_>,
    original: &Compilation,
    compilation: &Compilation,
    module: &Module,
    signature: &Signature,
) -> Option<String> {
    if let Some(advice) = against_the_rules(compilation, module) {
        return Some(advice);
    }
    if signature.what.starts_with("call to unknown intrinsic")
        && let Some(name) = module.insts().find_map(Inst::callee)
    {
        return Some(format!(
            "this LLVM has no {name}; compile the IR with the fork or the version that it was written for"
        ));
    }
    // Reduction changes address spaces, so the advice speaks of the input's own cast.
    if forbidden_cast(compilation, module).is_some()
        && let Ok(input) = Module::parse(&original.text())
    {
        return forbidden_cast(compilation, &input);
    }
    let Compilation {
        invocation, target, ..
    } = compilation;
    if invocation.tool != Tool::Llc {
        return None;
    }
    if let Some(advice) = lacking_type(effort, compilation, module) {
        return Some(advice);
    }
    let search = Search {
        runner: effort.runner,
        options: Options::default().seeing(signature.kind),
        asks_toolchain: effort.witnesses.is_some(),
    };
    let label = backend(*target).label;
    let is_about_output = matches!(signature.kind, Kind::InvalidOutput | Kind::MachineVerifier);
    let may_lack_instruction = signature.is_missing_lowering()
        || signature.asks_for_machine()
        || matches!(signature.kind, Kind::MachineVerifier | Kind::Signal);
    let lacking = may_lack_instruction
        .then(|| search.failing_call(compilation, module))
        .flatten();
    let cause = match lacking {
        _ if *target == Target::Amdgcn
            && invocation
                .machine
                .effective_cpu()
                .is_none_or(|cpu| cpu.starts_with("generic")) =>
        {
            format!("{label} needs a CPU")
        }
        // The CPU has the instruction, and it is this version that does not know so.
        Some((name, alone))
            if search.is_known_to_newer(&alone, name, effort.witnesses.unwrap_or_default()) =>
        {
            return None;
        }
        Some((name, alone)) => {
            if let Some(advice) = search.other_form(&alone, name) {
                return Some(advice);
            }
            if search.nearest(&alone).is_none() {
                return search.on_words(&alone, name);
            }
            let what = match &invocation.machine.effective_cpu() {
                _ if *target == Target::Nvptx => "CPU or PTX version",
                Some(cpu) if has_two_wave_sizes(cpu) => "CPU or wave size",
                _ => "CPU",
            };
            format!("this {what} does not have {name}")
        }
        // Output that needs more than the command allows is the back end's own choice.
        None if signature.asks_for_machine() && !is_about_output => {
            "the command does not allow what the input does".to_owned()
        }
        None => return None,
    };
    let flags = search.nearest(compilation)?;
    // NVPTX takes no notice of the attribute.
    let is_overridden = *target == Target::Amdgcn && original.text().contains("\"target-cpu\"=");
    let place = if is_overridden {
        ", if the functions' \"target-cpu\" and \"target-features\" say the same"
    } else {
        ""
    };
    Some(format!("{cause}; it compiles with {flags}{place}"))
}

/// Advice to move to a newer version, if this one lacks a type or an address space of `module` altogether.
fn lacking_type(effort: &Effort<'_>, compilation: &Compilation, module: &Module) -> Option<String> {
    let (runner, own, machine) = (
        effort.runner,
        &compilation.toolchain,
        &compilation.invocation.machine,
    );
    let (older, newer): (Vec<_>, Vec<_>) = (effort.witnesses?.iter().cloned())
        .sorted_by_key(|other| other.identity.order())
        .partition(|other| other.identity.order() < own.identity.order());
    let mut types = module.types_used();
    types.retain(|ty| matches!(ty, Type::Ptr(2..) | Type::Float(Float::Bfloat)));
    let lacking = own
        .lacking_types(runner, machine, &types, || older.clone())
        .pop()?;
    let first = newer
        .iter()
        .find(|other| other.has_type(runner, machine, &lacking))?;
    Some(format!(
        "{} has no `{lacking}` for this target at all; {} has",
        own.name(),
        first.name()
    ))
}

/// The flags of the nearest machine for which a program compiles, among all that its toolchain lists.
pub(crate) fn nearest_machine(runner: &Runner, compilation: &Compilation) -> Option<String> {
    Search {
        runner,
        options: Options::default(),
        asks_toolchain: true,
    }
    .nearest(compilation)
}

/// `machine` with the least PTX version, from its own on, for which `works` holds. Other targets have only their own.
pub(crate) fn with_least_ptx_version(
    machine: &Machine,
    catalog: &Catalog,
    works: impl Fn(&Machine) -> bool,
) -> Option<Machine> {
    let versions = catalog.ptx_versions().into_iter().map(Some);
    let newer = versions
        .filter(|&version| version > machine.ptx_version())
        .map(|version| machine.with_ptx_version(version));
    let mut machines: Vec<Machine> = once(machine.clone()).chain(newer).collect();
    // What one version allows, the later ones do too, so the newest tells whether any will do.
    let newest = machines.pop().filter(&works)?;
    let least = match machines.split_first() {
        // A version may be too old for the CPU, but none at all stands for the least that the CPU needs.
        Some((own, newer)) if !works(own) => 1 + newer.partition_point(|other| !works(other)),
        _ => 0,
    };
    Some(machines.into_iter().nth(least).unwrap_or(newest))
}

fn has_two_wave_sizes(cpu: &str) -> bool {
    cpu.starts_with("gfx1")
}

/// Misuse that needs no run to show, since the target's documentation forbids it.
fn against_the_rules(compilation: &Compilation, module: &Module) -> Option<String> {
    let target = compilation.target;
    let label = backend(target).label;
    let mut intrinsics = module
        .insts()
        .filter_map(|inst| Some((inst.callee()?, Target::of_intrinsic(inst.callee()?)?)));
    if let Some((name, owner)) = intrinsics.find(|(_, owner)| *owner != target) {
        let (other, triple) = (backend(owner).label, owner.triple());
        return Some(format!(
            "{name} belongs to {other}, not to {label}; use {label}'s own intrinsic, or compile with -mtriple={triple}"
        ));
    }
    if let Some(cpu) = Machine::named_by(module)
        .cpu
        .filter(|cpu| target == Target::Amdgcn && !backend(target).owns_cpu(cpu))
    {
        return Some(format!(
            "a function asks for the CPU {cpu}, so this is IR for another target; compile its source for {label}"
        ));
    }
    if let Some(name) = module
        .insts()
        .filter_map(Inst::intrinsic)
        .find(|name| INTERNAL.contains(name))
    {
        return Some(format!(
            "{name} is internal to the back end, so this IR has been through it; give llc the IR from before"
        ));
    }
    let triple = compilation.invocation.machine.triple.as_ref();
    if triple.is_some_and(|triple| triple.vulkan().is_some())
        && module.definitions().any(Function::is_kernel)
    {
        return Some(format!(
            "a kernel is OpenCL's entry point, and Vulkan's has the attribute \"hlsl.shader\"; compile with -mtriple={}",
            target.triple()
        ));
    }
    let stack = target.stack_space();
    let is_misplaced =
        |inst: &Inst| matches!(inst.op, Op::Alloca(_)) && inst.ty.address_space() != Some(stack);
    (target == Target::Amdgcn && module.insts().any(is_misplaced)).then(|| {
        format!("an alloca for {label} must be in addrspace({stack}); add that to it, and addrspacecast the result where a generic pointer is needed")
    })
}

/// Advice against an `addrspacecast` that the target has no instruction for: each goes to or from the generic space.
fn forbidden_cast(compilation: &Compilation, module: &Module) -> Option<String> {
    let is_vulkan = (compilation.invocation.machine.triple.as_ref())
        .is_some_and(|triple| triple.vulkan().is_some());
    let is_allowed = |spaces: [u32; 2]| match (compilation.target, spaces) {
        (Target::Spirv, _) if is_vulkan => true,
        // Constant memory is no part of the generic space, and 5 and 6 are parts of the global one.
        (Target::Spirv, [4, other] | [other, 4]) => other != 2,
        (Target::Spirv, _) => matches!(spaces, [1, 5 | 6] | [5 | 6, 1]),
        // A cluster's shared memory holds a block's.
        (Target::Nvptx, _) => matches!(spaces, [0, _] | [_, 0] | [3, 7] | [7, 3]),
        _ => true,
    };
    let casts = module
        .insts()
        .filter(|inst| inst.keyword() == "addrspacecast");
    let [from, to] = casts
        .filter_map(|cast| {
            Some([
                cast.operands.first()?.ty.address_space()?,
                cast.ty.address_space()?,
            ])
        })
        .find(|&spaces| !is_allowed(spaces))?;
    Some(format!(
        "{} has no cast from addrspace({from}) to addrspace({to}); keep the pointer in its own address space",
        backend(compilation.target).label
    ))
}

/// A module with nothing but one call of `function`, on parameters in the place of its computed arguments.
fn call_alone(module: &Module, function: &Function, call: &Inst) -> Module {
    let mut alone = Function::new("f".into(), Type::Void);
    let mut call = call.clone();
    for operand in call
        .operands
        .iter_mut()
        .filter(|operand| operand.value.local().is_some())
    {
        operand.value = alone.add_param(operand.ty.clone()).value;
    }
    let store = call
        .result()
        .map(|result| Inst::store(result, alone.add_param(Type::Ptr(1))));
    alone.blocks.push(Block {
        label: Default::default(),
        insts: once(call).chain(store).chain([Inst::ret(None)]).collect(),
    });
    alone.flags.extend(
        function
            .flags
            .iter()
            .filter(|flag| Target::of_convention(flag).is_some())
            .cloned(),
    );
    let mut result = module.clone();
    result.functions.retain(|other| !other.is_defined());
    result.functions.push(Arc::new(alone));
    result.keep_only(|name| name == "f");
    result
}

struct Search<'a> {
    runner: &'a Runner,
    options: Options,
    /// Whether to try all that the toolchain lists, and not only the CPUs that campaigns use.
    asks_toolchain: bool,
}

impl Search<'_> {
    fn compiles(&self, compilation: &Compilation) -> bool {
        control::compiles(self.runner, compilation, self.options)
    }

    /// The target intrinsic that this machine fails on by itself and without any flags, with a compilation that
    /// shows it. One that only helps another bug along, or fails only with some flag, is one that the machine has.
    fn failing_call<'m>(
        &self,
        compilation: &Compilation,
        module: &'m Module,
    ) -> Option<(&'m str, Compilation)> {
        let plain = compilation
            .toolchain
            .adopt(&Invocation::llc(compilation.invocation.machine.clone()))
            .ok()?;
        let mut calls = module
            .definitions()
            .flat_map(|function| function.insts().map(move |inst| (function, inst)));
        calls.find_map(|(function, call)| {
            let name = call
                .callee()
                .filter(|name| Target::of_intrinsic(name).is_some())?;
            let text = call_alone(module, function, call).to_string();
            let alone = compilation
                .with(compilation.toolchain.reading(&plain, &text))
                .with_input(text);
            let fails = matches!(
                alone.run(self.runner, self.options).verdict,
                Verdict::Failed(_) | Verdict::Refused(_)
            );
            fails.then_some((name.as_str(), alone))
        })
    }

    /// Whether a newer toolchain compiles the same call of `intrinsic` for the same machine.
    fn is_known_to_newer(
        &self,
        compilation: &Compilation,
        intrinsic: &str,
        toolchains: &[Arc<Toolchain>],
    ) -> bool {
        let own = compilation.toolchain.identity.order().0;
        let newer = toolchains
            .iter()
            .filter(|other| other.identity.order().0 > own)
            .sorted_by_key(|other| other.identity.order());
        // An assembler has the last word on what a CPU has.
        let options = Options {
            validate: true,
            ..self.options
        };
        newer
            .filter_map(|other| compilation.on(other).ok())
            .take_while(|moved| !self.upgrades(moved, intrinsic))
            .any(|moved| control::compiles(self.runner, &moved, options))
    }

    /// Whether a toolchain turns a call of `intrinsic` into something else as it reads it. That it compiles the
    /// result says nothing about the instruction that was asked for.
    fn upgrades(&self, compilation: &Compilation, intrinsic: &str) -> bool {
        let as_bitcode = compilation.with(compilation.invocation.reading(Format::Bitcode));
        let as_read = disassemble(
            self.runner,
            &compilation.toolchain,
            &as_bitcode.given(self.runner),
        );
        matches!(as_read, Some(Ok(text)) if !text.contains(intrinsic))
    }

    /// Advice to call an intrinsic with the types that this CPU has it for.
    fn other_form(&self, alone: &Compilation, name: &str) -> Option<String> {
        let is_one_of = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let module = Module::parse(&alone.text()).ok()?;
        let as_words = |ty: &Type| {
            let lanes = ty
                .lanes()
                .filter(|lanes| *ty.scalar() == Type::Int(8) && lanes % 4 == 0)?;
            Some(if lanes == 4 {
                Type::I32
            } else {
                Type::I32.vector(lanes / 4)
            })
        };
        let (reason, other) = if is_one_of(LANE_MASKS) {
            let (old, new) = if module.insts().any(|inst| inst.ty == Type::Int(64)) {
                (64, 32)
            } else {
                (32, 64)
            };
            (
                format!("this CPU's waves have {new} lanes"),
                module.retyped(&|ty| (*ty == Type::Int(old)).then_some(Type::Int(new)))?,
            )
        } else if is_one_of(MATRIX_OPERATIONS) {
            (
                "its bytes go four to an i32".to_owned(),
                module.retyped(&as_words)?,
            )
        } else {
            return None;
        };
        let form = other.insts().find_map(Inst::callee)?;
        self.compiles(&alone.with_input(other.to_string()))
            .then(|| format!("{reason}; it compiles as {form}"))
    }

    /// Advice to call an intrinsic that no CPU has on 32-bit scalars, if that is the instruction that there is.
    fn on_words(&self, alone: &Compilation, name: &str) -> Option<String> {
        if OF_ANY_TYPE.iter().any(|part| name.contains(part)) {
            return None;
        }
        let module = Module::parse(&alone.text()).ok()?;
        let own = &module.insts().next()?.ty;
        let word = match own {
            Type::Int(_) => Type::I32,
            Type::Float(_) => Type::Float(Float::Float),
            _ => return None,
        };
        let other = module.retyped(&|ty| (ty == own).then(|| word.clone()))?;
        let form = other.insts().find_map(Inst::callee)?;
        self.compiles(&alone.with_input(other.to_string()))
            .then(|| format!("no CPU has an instruction for {name}; it compiles as {form}"))
    }

    /// The flags of the least change under which the program compiles: of the PTX version, a mode or the extensions,
    /// and else of the CPU.
    fn nearest(&self, compilation: &Compilation) -> Option<String> {
        let Compilation {
            toolchain,
            invocation,
            target,
            ..
        } = compilation;
        if invocation.tool != Tool::Llc {
            return None;
        }
        if *target == Target::Spirv {
            let flag = Flag::new("-spirv-ext=all");
            return self
                .compiles(&compilation.with(invocation.with_flag(flag.clone())))
                .then(|| flag.to_string());
        }
        let (own, catalog) = (&invocation.machine, toolchain.catalog(self.runner, *target));
        let works = |machine: &Machine| {
            self.compiles(&compilation.with(invocation.with_machine(machine.clone())))
        };
        let own_cpu = own
            .effective_cpu()
            .filter(|cpu| backend(*target).owns_cpu(cpu));
        let has_modes = own_cpu.as_ref().is_some_and(|cpu| has_two_wave_sizes(cpu));
        let modes = MODES
            .iter()
            .filter(|mode| has_modes && catalog.features.iter().any(|feature| feature == *mode))
            .map(|mode| {
                let mut machine = own.clone();
                machine
                    .features
                    .retain(|feature| !MODES.contains(&&feature[1..]));
                machine.features.push(format!("+{mode}"));
                machine
            });
        let default = Machine::default_of(*target).cpu.unwrap_or_default();
        let is_tried = |cpu: &&str| {
            self.asks_toolchain || backend(*target).cpus.iter().any(|known| known.name == *cpu)
        };
        let around = catalog
            .cpus_around(own_cpu.as_ref().unwrap_or(&default))
            .filter(is_tried);
        let cpus = own_cpu
            .is_none()
            .then_some(default.as_str())
            .into_iter()
            .chain(around)
            .map(|cpu| own.with_cpu(cpu));
        let machines: Vec<Machine> = once(own.clone()).chain(modes).chain(cpus).collect();
        // The user's assembler knows their PTX version, and may not know a newer one.
        let keeping_version = |machine: &Machine| {
            (own.ptx_version().is_some() && works(machine)).then(|| machine.clone())
        };
        let first = |test: &(dyn Fn(&Machine) -> Option<Machine> + Sync)| {
            machines
                .par_iter()
                .by_uniform_blocks(rayon::current_num_threads())
                .find_map_first(test)
        };
        let mut nearest = first(&|machine| with_least_ptx_version(machine, &catalog, works))?;
        if nearest.cpu != own.cpu && nearest.ptx_version() != own.ptx_version() {
            nearest = first(&keeping_version).unwrap_or(nearest);
        }
        Some(nearest.changes_from(&own.in_old_spelling())).filter(|flags| !flags.is_empty())
    }
}
