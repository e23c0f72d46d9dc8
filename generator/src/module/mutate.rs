//! Varies a module that somebody else wrote.

use std::sync::Arc;

use arbitrary::Unstructured;
use warpsmith_ir::{Construct, Function, Inst, Module, Op, Operand, Type, Value};

use super::builder::Builder;
use super::config::Config;

const MUTATIONS: std::ops::RangeInclusive<u32> = 1..=4;

impl Config {
    /// `seed` with a few changes that keep it valid: other types, edge constants, and new operations on
    /// its values.
    pub fn mutate(
        &self,
        seed: &Module,
        bytes: &mut Unstructured<'_>,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Module {
        let mut module = seed.clone();
        module.name_numbered_locals();
        for round in 0..Builder::new(bytes, self, 0, avoid).dice.within(MUTATIONS) {
            let mut builder = Builder::new(bytes, self, round.into(), avoid);
            match builder.dice.within(0..=3) {
                0 => module = builder.with_other_type(&module).unwrap_or(module),
                1 => drop(builder.put_constant(&mut module)),
                _ => drop(builder.splice(&mut module, round)),
            }
        }
        module.repair_calls();
        module.adapt_to(self.version);
        module
    }
}

impl Builder<'_, '_> {
    fn with_other_type(&mut self, module: &Module) -> Option<Module> {
        let types = module.types_used();
        let old = self.dice.pick(&types)?;
        // i1 and i32 are also the types of conditions, indices and immediate arguments.
        let new = match old {
            Type::Float(_) => self.other_scalar(super::types::Elements::Floats, |_| true)?,
            Type::Int(8 | 16 | 64) => {
                self.other_scalar(super::types::Elements::AtomicInts, |ty| ty.bits() > Some(8))?
            }
            _ => return None,
        };
        module.retyped(&|ty| (ty == old).then(|| new.clone()))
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

    /// Applies an operation to an existing result, and stores what comes of it.
    fn splice(mut self, module: &mut Module, round: u32) -> Option<()> {
        let is_number =
            |inst: &Inst| inst.ty.bits().is_some() && inst.op != Op::Phi && !inst.is_terminator();
        let (function, block, at) = self.site(module, is_number)?;
        let result = function.blocks[block].insts[at].result()?;
        self.function.flags.clone_from(&function.flags);
        if function.is_kernel() {
            self.role = super::conventions::Role::Kernel;
        }
        // Under a name of our own, since the builder's names could be those of the seed.
        let stand_in = Operand::new(result.ty.clone(), Value::Local("input".into()));
        self.scope.push(stand_in.clone());
        self.unused.push(stand_in);
        self.step();
        self.store_unused(0);

        let own = self
            .function
            .params
            .iter()
            .map(|param| &param.name)
            .chain(self.function.insts().filter_map(|inst| inst.name.as_ref()));
        let names = own
            .map(|name| (name.clone(), format!("mutant{round}.{name}").into()))
            .collect();
        self.function.rename_locals(&names);
        self.function
            .replace_uses(&[("input".into(), result)].into_iter().collect());
        function.params.append(&mut self.function.params);
        function.blocks[block]
            .insts
            .splice(at + 1..at + 1, self.function.blocks.pop()?.insts);
        *module = Module {
            header: module.header.clone(),
            ..Module::link([&*module, &self.module])
        };
        Some(())
    }
}
