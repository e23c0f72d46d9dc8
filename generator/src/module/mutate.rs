//! Varies a module that somebody else wrote.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arbitrary::Unstructured;
use itertools::Itertools;
use warpsmith_ir::{
    Construct, Fact, Function, Inst, Module, Name, Op, Operand, Operation, Target, Type, Value,
};

use super::builder::{Builder, Role};
use super::config::Config;
use super::dice::{Dice, Percent};
use super::intrinsic::Form;
use super::operation::Elements;

const MUTATIONS: RangeInclusive<u32> = 1..=4;
/// A mutant gets only common operations and types. The rare ones mostly fail whatever the seed is.
const EVERYDAY: Percent = 75;
/// How many consecutive instructions come over from another module.
const GRAFTED: RangeInclusive<u32> = 1..=6;

/// One of a module's functions and what that needs, which is much quicker to compile than a whole lit test or
/// library. A module without functions stays whole.
pub fn excerpt(module: &Module, bytes: &mut Unstructured<'_>) -> Module {
    match Dice(bytes).pick(&module.definitions().collect_vec()) {
        Some(chosen) => excerpt_of(module, chosen),
        None => module.clone(),
    }
}

/// The [`excerpt`] for each of a module's functions.
pub fn excerpts(module: &Module) -> impl Iterator<Item = Module> {
    (module.definitions()).map(|function| excerpt_of(module, function))
}

fn excerpt_of(module: &Module, chosen: &Function) -> Module {
    let mut excerpt = module.clone();
    let is_metadata = |name: &Name| {
        let key = Some(('!', name.clone()));
        module.entities.iter().any(|entity| entity.defines == key)
    };
    excerpt.keep_only(|name| *name == chosen.name || is_metadata(name));
    // A back end need not compile what nothing outside the module can call. Shaders have no linkage.
    let is_shader = module
        .triple
        .as_ref()
        .is_some_and(|triple| triple.contains("vulkan"));
    let is_local = |flag: &str| matches!(flag, "internal" | "private" | "available_externally");
    if let Some(function) = excerpt.functions.iter_mut().find(|f| f.name == chosen.name) {
        Arc::make_mut(function)
            .flags
            .retain(|flag| is_shader || !is_local(flag));
    }
    excerpt
}

impl Config {
    /// `seed` with a few changes that keep it valid: other types, edge constants, new operations on its values,
    /// instructions from `donor`, and a call of each of `forms`.
    pub fn mutate(
        &self,
        seed: &Module,
        donor: &Module,
        forms: &[&Form],
        bytes: &mut Unstructured<'_>,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Module {
        let is_everyday = !self.is_focused && Dice(bytes).chance(EVERYDAY);
        let everyday = is_everyday.then(|| self.everyday(bytes));
        let config = everyday.as_ref().unwrap_or(self);
        let mut module = seed.clone();
        module.name_numbered_locals();
        // The names that a round makes hold its number, and the seed may be a mutant itself.
        let text = module.to_string();
        let earlier = text.split("%mutant").skip(1);
        let earlier = earlier.filter_map(|rest| rest.split_once('.')?.0.parse::<u16>().ok());
        let first = earlier.max().map_or(0, |last| u32::from(last) + 1);
        let rounds = first + Dice(bytes).size(&MUTATIONS);
        for round in first..rounds {
            let mut builder = Builder::new(bytes, config, round.into(), avoid);
            match builder.dice.within(0..=4) {
                0 => module = builder.with_other_type(&module).unwrap_or(module),
                1 => drop(builder.put_constant(&mut module)),
                2 => drop(builder.splice(&mut module, |b| b.graft(donor))),
                _ => drop(builder.splice(&mut module, Builder::step)),
            }
        }
        for (form, round) in forms.iter().zip(rounds..) {
            Builder::new(bytes, self, round.into(), avoid)
                .splice(&mut module, |b| b.use_form(form));
        }
        module.repair_calls();
        module.adapt_to(self.version);
        module
    }
}

fn target_callees(module: &Module) -> impl Iterator<Item = &Name> {
    let callees = module.insts().filter_map(Inst::callee);
    callees.filter(|name| Target::of_intrinsic(name).is_some())
}

/// Whether an instruction's types can be written in any module.
pub(super) fn has_portable_types(inst: &Inst) -> bool {
    let is_portable =
        |ty: &Type| !matches!(ty, Type::Named(_) | Type::Other(_) | Type::TypedPtr(..));
    inst.types().all(|ty| ty.all_parts(is_portable))
}

/// Whether an instruction means the same in any function for the same target, given operands of its types.
fn is_movable(inst: &Inst) -> bool {
    let is_plain = match &inst.op {
        Op::Plain(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) => !inst.is_terminator(),
        Op::ExtractValue(_) | Op::InsertValue(_) | Op::Load(_) | Op::Store(_) => true,
        Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) => true,
        _ => false,
    };
    is_plain && has_portable_types(inst)
}

impl Builder<'_, '_> {
    fn with_other_type(&mut self, module: &Module) -> Option<Module> {
        let types = module.types_used();
        let old = self.dice.pick(&types)?;
        // i1 and i32 are also the types of conditions, indices and immediate arguments.
        let new = match old {
            Type::Float(_) => self.other_scalar(Elements::Floats, |_| true)?,
            Type::Int(8 | 16 | 64) => {
                self.other_scalar(Elements::AtomicInts, |ty| ty.bits() > Some(8))?
            }
            _ => return None,
        };
        let retyped = module.retyped(&|ty| (ty == old).then(|| new.clone()))?;
        // Only a trial tells which types a target's intrinsic has.
        target_callees(module)
            .eq(target_callees(&retyped))
            .then_some(retyped)
    }

    /// A function, and the block and position of one of its instructions that `suits`.
    fn site<'m>(
        &mut self,
        module: &'m mut Module,
        suits: fn(&Inst) -> bool,
    ) -> Option<(&'m mut Function, usize, usize)> {
        let mut sites = Vec::new();
        for (function, body) in module.functions.iter().enumerate() {
            for (block, insts) in body.blocks.iter().map(|block| &block.insts).enumerate() {
                sites.extend(
                    (0..insts.len())
                        .filter(|&at| suits(&insts[at]))
                        .map(|at| (function, block, at)),
                );
            }
        }
        let &(function, block, at) = self.dice.pick(&sites)?;
        Some((Arc::make_mut(&mut module.functions[function]), block, at))
    }

    fn put_constant(&mut self, module: &mut Module) -> Option<()> {
        let (function, block, at) = self.site(module, |inst| {
            matches!(inst.op, Op::Binary(_) | Op::Compare(_))
        })?;
        let operand = function.blocks[block].insts[at]
            .operands
            .get_mut(self.dice.within(0..=1) as usize)?;
        *operand = self.constant(&operand.ty);
        Some(())
    }

    /// Repeats a few consecutive instructions of another module, on values of this one.
    fn graft(&mut self, donor: &Module) -> Option<()> {
        let movable = donor.insts().filter(|inst| is_movable(inst)).collect_vec();
        let start = self.dice.within(0..=movable.len().checked_sub(1)? as u32) as usize;
        for &original in movable[start..]
            .iter()
            .take(self.dice.size(&GRAFTED) as usize)
        {
            let mut inst = original.clone();
            inst.options.retain(|option| !option.starts_with('!'));
            for operand in &mut inst.operands {
                let mut is_foreign = false;
                operand.value.mentions(&mut |_, _| is_foreign = true);
                *operand = match operand.ty.clone() {
                    _ if !is_foreign => continue,
                    Type::Ptr(space) => self.pointer(space, &original.ty)?,
                    ty => self.value(&ty),
                };
            }
            self.emit(inst)?;
        }
        Some(())
    }

    /// Takes on the rules of the function that the new instructions will stand in.
    fn adopt(&mut self, function: &Function) {
        let is_stage = |flag: &str| {
            Target::of_convention(flag) == Some(Target::Amdgcn) && flag != "amdgpu_gfx"
        };
        self.function.flags.clone_from(&function.flags);
        self.strict = function.insts().any(|inst| {
            inst.intrinsic()
                .is_some_and(|name| Operation(name).is(Fact::Constrained))
        });
        self.role = if function.is_kernel() {
            Role::Kernel
        } else if function.flags.iter().any(|flag| is_stage(flag)) {
            Role::GraphicsShader
        } else if self.config.memory.is_shader() {
            Role::VulkanShader
        } else {
            Role::Function
        };
    }

    /// Puts what `write` emits after some instruction, whose result it may use, and stores what comes of it.
    fn splice(
        mut self,
        module: &mut Module,
        write: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        // A guaranteed tail call must be followed by its return.
        let can_be_followed = |inst: &Inst| {
            let is_tail =
                matches!(&inst.op, Op::Call(call) if call.tail.as_deref() == Some("musttail"));
            inst.op != Op::Phi && !inst.is_terminator() && !is_tail
        };
        let (function, block, at) = self.site(module, can_be_followed)?;
        self.adopt(function);
        let result = function.blocks[block].insts[at]
            .result()
            .filter(|result| result.ty.bits().is_some());
        if let Some(result) = &result {
            // Under a name of our own, since the builder's names could be those of the seed.
            let stand_in = Operand::new(result.ty.clone(), Value::Local("input".into()));
            self.scope.push(stand_in.clone());
            self.unused.push(stand_in);
        }
        write(&mut self);
        self.store_unused(0);

        let params = self.function.params.iter().map(|param| &param.name);
        let own = params.chain(self.function.insts().filter_map(|inst| inst.name.as_ref()));
        let names = own
            .map(|name| (name.clone(), format!("mutant{}.{name}", self.id).into()))
            .collect();
        self.function.rename_locals(&names);
        self.function.replace_uses(
            &result
                .map(|result| ("input".into(), result))
                .into_iter()
                .collect(),
        );
        function.params.append(&mut self.function.params);
        function.blocks[block]
            .insts
            .splice(at + 1..at + 1, self.function.blocks.pop()?.insts);
        *module = Module::link([&*module, &self.module]);
        Some(())
    }
}
