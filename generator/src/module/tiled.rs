//! Kernels in the shape of a tiled matrix multiplication: a loop that stages a tile in work-group memory between
//! barriers, and updates many accumulators in an unrolled body. They are there for the scheduler, the register
//! allocator and spilling, which small functions leave idle.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;
use warpsmith_ir::{Construct, Inst, Module, Op, Operand, Target, Text, Type, Value};

use super::builder::Builder;
use super::config::Config;
use super::dice::Percent;
use super::intrinsic::Form;
use super::operation::Elements;

/// The 32-bit registers that the accumulators may fill. An AMDGCN lane has 256 at most.
const REGISTERS: [u64; 6] = [24, 48, 64, 96, 160, 280];
const MOST_ACCUMULATORS: u64 = 40;
/// How many accumulators share one loaded operand.
const ROW: usize = 4;
const UNROLLING: RangeInclusive<u32> = 1..=3;
/// The other operations in each unrolled step, and after the loop.
const OTHER_STEPS: RangeInclusive<u32> = 0..=3;
const WORK_GROUP_SIZES: [u32; 5] = [256, 64, 128, 512, 1024];
const TILE_ELEMENTS: u64 = 64;

/// Lanes leave the loop at different times; a step runs only in some lanes.
const DIVERGENT_LOOP: Percent = 35;
const GUARDED_STEP: Percent = 25;
/// The kernel limits its registers; it indexes a vector by a variable, or calls a function, amid its live values.
const REGISTER_LIMIT: Percent = 50;
const DYNAMIC_INDEX: Percent = 25;
const CALL: Percent = 10;

/// What the steps of one kernel share.
struct Kernel<'f> {
    thread: Operand,
    input: Operand,
    tile: Operand,
    /// The intrinsic that updates a group of accumulators, in the place of a multiplication and an addition.
    update: Option<&'f Form>,
    /// The types of one such group.
    group: Vec<Type>,
}

impl Config {
    /// Whether [`Config::tiled`] has anything for this machine. Graphics triples are there for their shaders.
    pub fn has_tiled_kernels(&self) -> bool {
        !self.memory.is_shader() && !self.is_graphics
    }

    /// A tiled kernel with many live values, which also calls each of `forms`. It takes a hundred times longer
    /// to compile than what [`Config::generate`] gives, and a few thousand bytes to vary in full. `None` if the
    /// machine has no kernels, or if something that it needs is to be avoided.
    pub fn tiled(
        &self,
        forms: &[&Form],
        bytes: &mut Unstructured<'_>,
        id: u64,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Option<Module> {
        if !self.has_tiled_kernels() {
            return None;
        }
        let config = self.everyday(bytes);
        let mut builder = Builder::new(bytes, &config, id, avoid);
        builder.make_kernel();
        builder.limit_resources();
        builder.add_common_attribute();
        builder.pending = forms.to_vec();
        builder.tiled_kernel()?;
        Some(builder.finish())
    }
}

impl Builder<'_, '_> {
    fn limit_resources(&mut self) {
        let size = self.dice.one_of(&WORK_GROUP_SIZES);
        let (size, limit) = match self.config.target {
            Target::Amdgcn => {
                let waves = self.dice.one_of(&[2, 4, 8, 10]);
                let limit = match self.dice.within(0..=3) {
                    0 => format!("\"amdgpu-num-vgpr\"=\"{}\"", self.dice.one_of(&[64, 128])),
                    1 => "\"amdgpu-num-sgpr\"=\"48\"".to_owned(),
                    _ => format!("\"amdgpu-waves-per-eu\"=\"{waves},{waves}\""),
                };
                (
                    format!("\"amdgpu-flat-work-group-size\"=\"{size},{size}\""),
                    Some(limit),
                )
            }
            Target::Nvptx => (
                format!("\"nvvm.reqntid\"=\"{size}\""),
                Some("\"nvvm.maxnreg\"=\"64\"".to_owned()),
            ),
            Target::Spirv => (
                format!("!reqd_work_group_size !{{i32 {size}, i32 1, i32 1}}"),
                None,
            ),
        };
        self.function.attributes.push(size.into());
        if self.dice.chance(REGISTER_LIMIT) {
            self.function.attributes.extend(limit.map(Text::from));
        }
    }

    fn tiled_kernel(&mut self) -> Option<()> {
        let accumulating = self
            .pending
            .iter()
            .find_map(|&form| Some((form, form.accumulator_types()?)));
        let (update, group) = match accumulating {
            Some((form, types)) => (Some(form), types),
            None => (None, vec![self.tile_type()?]),
        };
        let memory = self.config.memory;
        let tile = Type::Array(TILE_ELEMENTS, group.first()?.clone().into());
        let kernel = Kernel {
            thread: self.thread_id()?,
            input: self.param(&Type::Ptr(memory.global))?,
            tile: self.variable(memory.shared, &tile, Value::literal("undef"))?,
            update,
            group,
        };
        let start = self.first_accumulators(&kernel)?;
        let results = self.main_loop(&kernel, start)?;

        self.other_steps();
        self.call_pending();
        let output = self.param(&Type::Ptr(memory.global))?;
        for (result, at) in results.into_iter().zip(0..) {
            let address = self.element_at(&result.ty, &output, &kernel.thread, at)?;
            self.emit(Inst::store(result, address))?;
        }
        Some(())
    }

    fn tile_type(&mut self) -> Option<Type> {
        let element = self.other_scalar(Elements::Words, |_| true)?;
        // SPIR-V has no longer vectors.
        let longest = if self.config.target == Target::Spirv {
            16
        } else {
            1024 / element.bits()? as u32
        };
        Some(match self.dice.one_of(&[0, 0, 2, 4, 4, 8, 16, 32]) {
            0 => element,
            lanes => element.vector(lanes.min(longest)),
        })
    }

    fn first_accumulators(&mut self, kernel: &Kernel<'_>) -> Option<Vec<Operand>> {
        let registers = |ty: &Type| ty.bits().unwrap_or(64).div_ceil(32);
        let per_group: u64 = kernel.group.iter().map(registers).sum();
        let most = MOST_ACCUMULATORS / kernel.group.len() as u64;
        let groups = (self.dice.one_of(&REGISTERS) / per_group).min(most).max(1);
        let is_loaded = self.dice.chance(50);
        let types = kernel
            .group
            .iter()
            .cycle()
            .take(groups as usize * kernel.group.len());
        let accumulator = |(ty, at): (&Type, i64)| {
            if is_loaded {
                self.load_at(ty, &kernel.input, &kernel.thread, at)
            } else {
                Some(Operand::zero(ty.clone()))
            }
        };
        types.zip(0..).map(accumulator).collect()
    }

    /// Returns the accumulators as they are after the loop.
    fn main_loop(&mut self, kernel: &Kernel<'_>, start: Vec<Operand>) -> Option<Vec<Operand>> {
        let [header, exit] = ["loop", "exit"].map(|stem| self.local_name(stem));
        // All lanes must reach a barrier, so a loop that they leave one by one has none.
        let is_divergent = self.dice.chance(DIVERGENT_LOOP);
        let limit = if is_divergent {
            kernel.thread.clone()
        } else {
            self.param(&Type::I32)?
        };
        let before = self.label();
        self.push(Inst::jump(header.clone()));
        self.begin(header.clone());
        let mut carry = |first: Operand| {
            let ty = first.ty.clone();
            self.allow(&Construct::new("phi", &ty))?;
            self.phi(Some(&ty), vec![(Some(first), before.clone())])
        };
        let counter = carry(Operand::int(32, 0))?;
        let phis = start.into_iter().map(carry).collect::<Option<Vec<_>>>()?;

        let index = self.binary("add", [counter.clone(), kernel.thread.clone()])?;
        let staged = self.load_at(kernel.group.first()?, &kernel.input, &index, 0)?;
        let slot = self.element_at(&staged.ty, &kernel.tile, &kernel.thread, 0)?;
        self.emit(Inst::store(staged, slot))?;
        if !is_divergent {
            self.barrier()?;
        }
        let mut accumulators = phis.clone();
        for _ in 0..self.dice.size(&UNROLLING) {
            accumulators = self.unrolled_step(kernel, &index, accumulators)?;
        }
        if !is_divergent {
            self.barrier()?;
        }

        let next = self.binary("add", [counter.clone(), Operand::int(32, 1)])?;
        let operands = [next.clone(), limit];
        let goes_on = self.emit(Inst::new(Op::Compare("ult".into()), Type::BOOL, operands))?;
        self.close_phi(Some(counter), Some(next), self.label());
        for (phi, value) in phis.into_iter().zip(&accumulators) {
            self.close_phi(Some(phi), Some(value.clone()), self.label());
        }
        self.fork(goes_on, [&header, &exit]);
        self.begin(exit);
        Some(accumulators)
    }

    fn unrolled_step(
        &mut self,
        kernel: &Kernel<'_>,
        index: &Operand,
        old: Vec<Operand>,
    ) -> Option<Vec<Operand>> {
        let mut new = if self.dice.chance(GUARDED_STEP) {
            let operands = [index.clone(), self.param(&Type::I32)?];
            let is_inside =
                self.emit(Inst::new(Op::Compare("slt".into()), Type::BOOL, operands))?;
            self.conditionally(is_inside, old, |b, old| b.updated(kernel, index, old))?
        } else {
            self.updated(kernel, index, &old)?
        };
        let first = new.first_mut()?;
        if first.ty.lanes().is_some() && self.dice.chance(DYNAMIC_INDEX) {
            let operands = [
                first.clone(),
                self.value(first.ty.scalar()),
                self.unknown(&Type::I32),
            ];
            *first = self.simple("insertelement", &first.ty, &operands)?;
        }
        if self.dice.chance(CALL) {
            let callee = Value::Global(self.global_name("x"));
            *first = self.emit(Inst::call(first.ty.clone(), callee, [first.clone()]))?;
        }
        self.other_steps();
        Some(new)
    }

    /// Updates each accumulator once.
    fn updated(
        &mut self,
        kernel: &Kernel<'_>,
        index: &Operand,
        old: &[Operand],
    ) -> Option<Vec<Operand>> {
        let mut new = Vec::new();
        if let Some(form) = kernel.update {
            for group in old.chunks(kernel.group.len()) {
                let result = self.call_form(form, group)?;
                new.extend(self.members(&result, u64::MAX)?);
            }
            return Some(new);
        }
        let ty = kernel.group.first()?;
        let first = i64::from(self.dice.within(0..=32));
        let column = |at| self.load_at(ty, &kernel.tile, &kernel.thread, first + at as i64);
        let columns = (0..ROW.min(old.len()))
            .map(column)
            .collect::<Option<Vec<_>>>()?;
        let is_fused = self.dice.chance(50);
        for (row, at) in old.chunks(ROW).zip(first..) {
            let factor = self.load_at(ty, &kernel.input, index, at)?;
            for (sum, column) in row.iter().zip(&columns) {
                let (left, right, sum) = (factor.clone(), column.clone(), sum.clone());
                new.push(match ty.scalar() {
                    Type::Float(_) if is_fused => {
                        let callee = Value::Global(format!("llvm.fmuladd.{}", ty.mangled()).into());
                        self.emit(Inst::call(ty.clone(), callee, [left, right, sum]))
                    }
                    Type::Float(_) => self
                        .binary("fmul", [left, right])
                        .and_then(|product| self.binary("fadd", [product, sum])),
                    _ => self
                        .binary("mul", [left, right])
                        .and_then(|product| self.binary("add", [product, sum])),
                }?);
            }
        }
        Some(new)
    }

    fn other_steps(&mut self) {
        self.fuel = self.dice.within(OTHER_STEPS);
        self.region(self.fuel, 1);
    }

    /// The address of `base[index + offset]`.
    fn element_at(
        &mut self,
        ty: &Type,
        base: &Operand,
        index: &Operand,
        offset: i64,
    ) -> Option<Operand> {
        let row = Type::Array(1, ty.clone().into());
        let operands = [base.clone(), index.clone(), Operand::int(32, offset)];
        self.emit(Inst::new(Op::Gep(row), base.ty.clone(), operands))
    }

    fn load_at(
        &mut self,
        ty: &Type,
        base: &Operand,
        index: &Operand,
        offset: i64,
    ) -> Option<Operand> {
        let address = self.element_at(ty, base, index, offset)?;
        self.emit(Inst::new(Op::Load(None), ty.clone(), [address]))
    }

    fn thread_id(&mut self) -> Option<Operand> {
        let callee = match self.config.target {
            Target::Nvptx => "llvm.nvvm.read.ptx.sreg.tid.x",
            Target::Amdgcn => "llvm.amdgcn.workitem.id.x",
            Target::Spirv => "_Z22get_sub_group_local_idv",
        };
        self.emit(Inst::call(Type::I32, Value::Global(callee.into()), []))
    }

    fn barrier(&mut self) -> Option<()> {
        const LOCAL_MEMORY_FENCE: i64 = 1;
        let call = |name: &str, flags: Option<Operand>| {
            Inst::call(Type::Void, Value::Global(name.into()), flags)
        };
        let fence = |ordering: &str| {
            let ordering = format!("syncscope(\"workgroup\") {ordering}");
            Inst::new(Op::Fence(ordering.into()), Type::Void, [])
        };
        let insts = match self.config.target {
            Target::Nvptx => vec![call("llvm.nvvm.barrier0", None)],
            Target::Amdgcn => vec![
                fence("release"),
                call("llvm.amdgcn.s.barrier", None),
                fence("acquire"),
            ],
            Target::Spirv => vec![call(
                "_Z7barrierj",
                Some(Operand::int(32, LOCAL_MEMORY_FENCE)),
            )],
        };
        insts
            .into_iter()
            .try_for_each(|inst| self.emit(inst).map(drop))
    }
}
