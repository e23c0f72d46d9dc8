//! Puts idioms together into a function.

use std::sync::Arc;

use itertools::Itertools;
use smol_str::format_smolstr;
use warpsmith_ir::{
    Block, Construct, Function, Global, Inst, Module, Name, Op, Operand, Param, Target, Type, Value,
};

use super::constants;
use super::mutation::mutate;
use super::template::{Blanks, Idiom};
use super::types::{Palette, alignment, is_passable, passable};
use crate::module::dice::{Dice, Percent};

/// A function is a kernel, which stores its result.
const KERNEL: Percent = 20;
/// The same on AMDGCN, where only a kernel's values are uniform and so reach the scalar unit.
const AMDGCN_KERNEL: Percent = 40;
/// Another function of AMDGCN has uniform parameters too, and one of its parameters is uniform then.
const MIXED: Percent = 25;
const UNIFORM: Percent = 50;
/// The first LLVM whose convention for uniform parameters has a model.
const FIRST_WITH_MIXED: u32 = 20;
/// An idiom has one operation changed, so that it just misses the pattern that a back end matches.
const NEAR_MISS: Percent = 15;
/// How far apart the memory of two threads of a block is, behind a pointer that an idiom uses.
const THREAD_STRIDE: u64 = 256;
/// The size of a block on AMDGCN, which has several waves.
const AMDGCN_BLOCK: i64 = 128;
/// Any other takes and gives scalars of odd widths as they are. Then a fault in a cast hides none in the rest.
const ODD_INTERFACE: Percent = 50;
/// An operand is an earlier value; one that may be a constant is one.
const REUSE: Percent = 20;
const CONSTANT: Percent = 50;
/// An operand is a new parameter, though there is fuel for an idiom.
const EARLY_LEAF: Percent = 25;
/// How many idioms are tried for one value.
const TRIES: usize = 12;

/// What is built so far.
#[derive(Default)]
struct Parts {
    params: Vec<Param>,
    /// The `alloca`s, which go to the start of the function.
    variables: Vec<Inst>,
    blocks: Vec<Block>,
    /// Values that the next instruction may use. Each idiom has one entry and one exit, so all of them dominate it.
    values: Vec<Operand>,
    globals: Vec<Global>,
    helpers: Vec<Arc<Function>>,
}

pub(super) struct Builder<'a, 'data> {
    dice: Dice<'a, 'data>,
    target: Target,
    version: u32,
    idioms: &'a [&'static Idiom],
    palette: &'a Palette,
    id: u64,
    avoid: &'a dyn Fn(&Construct) -> bool,
    /// The thread's index and the block's size, in a kernel whose threads work together.
    block: Option<[Operand; 2]>,
    is_kernel: bool,
    has_uniform_parameters: bool,
    /// How many more idioms the function may get.
    fuel: u32,
    has_odd_interface: bool,
    names: u32,
    parts: Parts,
}

impl<'a, 'data> Builder<'a, 'data> {
    pub(super) fn new(
        dice: Dice<'a, 'data>,
        target: Target,
        version: u32,
        idioms: &'a [&'static Idiom],
        palette: &'a Palette,
        id: u64,
        avoid: &'a dyn Fn(&Construct) -> bool,
    ) -> Self {
        let parts = Parts {
            blocks: vec![Block {
                label: "entry".into(),
                insts: Vec::new(),
            }],
            ..Parts::default()
        };
        Self {
            dice,
            target,
            version,
            block: None,
            is_kernel: false,
            has_uniform_parameters: false,
            idioms,
            palette,
            id,
            avoid,
            fuel: 0,
            has_odd_interface: false,
            names: 0,
            parts,
        }
    }

    pub(super) fn function(mut self, fuel: u32) -> Module {
        self.fuel = fuel;
        let is_amdgcn = self.target == Target::Amdgcn;
        let is_kernel = self
            .dice
            .chance(if is_amdgcn { AMDGCN_KERNEL } else { KERNEL });
        self.has_odd_interface = !is_kernel && self.dice.chance(ODD_INTERFACE);
        self.has_uniform_parameters =
            is_amdgcn && !is_kernel && self.version >= FIRST_WITH_MIXED && self.dice.chance(MIXED);
        self.is_kernel = is_kernel;
        let result = (0..TRIES).find_map(|_| {
            let ty = self.palette.any(&mut self.dice);
            self.idiom(self.idioms, &ty)
        });
        self.finish(result)
    }

    /// A kernel whose threads have values of their own, and exchange them by one of `idioms`.
    pub(super) fn block_kernel(mut self, idioms: &[&'static Idiom], fuel: u32) -> Module {
        (self.fuel, self.is_kernel) = (fuel, true);
        self.block = Some(match self.target {
            Target::Amdgcn => [
                self.position("llvm.amdgcn.workitem.id.x"),
                Operand::int(32, AMDGCN_BLOCK),
            ],
            Target::Nvptx => {
                let [x, y, width, height] = ["tid.x", "tid.y", "ntid.x", "ntid.y"]
                    .map(|name| self.position(&format!("llvm.nvvm.read.ptx.sreg.{name}")));
                let row = self.binary("mul", [y, width.clone()]);
                [
                    self.binary("add", [row, x]),
                    self.binary("mul", [width, height]),
                ]
            }
            Target::Spirv => ["_Z12get_local_idj", "_Z14get_local_sizej"].map(|name| {
                let callee = Value::Global(name.into());
                let wide = self.define(Inst::call(Type::Int(64), callee, [Operand::int(32, 0)]));
                self.cast("trunc", Type::I32, wide)
            }),
        });
        // Most of these idioms give an `i32`, which a palette may lack.
        let result = (0..TRIES).find_map(|_| {
            let idiom = *self.dice.pick(idioms)?;
            let types = [
                self.palette.any(&mut self.dice),
                Type::I32,
                Type::Int(64),
                Type::Int(1),
            ];
            self.idiom(&[idiom], types.iter().find(|ty| idiom.gives(ty))?)
        });
        self.finish(result)
    }

    fn binary(&mut self, keyword: &str, operands: [Operand; 2]) -> Operand {
        self.define(Inst::new(Op::Binary(keyword.into()), Type::I32, operands))
    }

    fn position(&mut self, intrinsic: &str) -> Operand {
        self.define(Inst::call(Type::I32, Value::Global(intrinsic.into()), []))
    }

    /// The function that gives `result`, or a parameter if no idiom was found for a result.
    fn finish(mut self, result: Option<Operand>) -> Module {
        let mut result = result.unwrap_or_else(|| self.parameter(&Type::I32));
        let mut function = Function::new(format_smolstr!("f{}_", self.id), Type::Void);
        if self.is_kernel {
            let out = self.pointer_to(&result.ty);
            function.flags.push(self.target.kernel_convention().into());
            if self.block.is_some() && self.target == Target::Amdgcn {
                function.attributes.push(
                    format!(r#""amdgpu-flat-work-group-size"="{AMDGCN_BLOCK},{AMDGCN_BLOCK}""#)
                        .into(),
                );
            }
            self.push(Inst::store(result, out));
            self.push(Inst::ret(None));
        } else {
            if !self.passes(&result.ty) {
                let extension = self.dice.one_of(&["zext", "sext"]);
                result = self.cast(extension, passable(&result.ty), result);
            }
            function.ret = result.ty.clone();
            self.push(Inst::ret(Some(result)));
        }
        let Parts {
            params,
            variables,
            mut blocks,
            globals,
            mut helpers,
            ..
        } = self.parts;
        blocks[0].insts.splice(..0, variables);
        helpers.push(Arc::new(Function {
            params,
            blocks,
            ..function
        }));
        Module {
            globals,
            functions: helpers,
            ..Module::default()
        }
    }

    /// Whether the function takes or gives a type without a cast.
    fn passes(&self, ty: &Type) -> bool {
        is_passable(ty) || (self.has_odd_interface && matches!(ty, Type::Int(..64)))
    }

    fn name(&mut self) -> Name {
        self.names += 1;
        format_smolstr!("t{}", self.names)
    }

    fn push(&mut self, mut inst: Inst) {
        let stack = self.target.stack_space();
        match (&inst.op, self.parts.blocks.last_mut()) {
            // Idioms use generic pointers to their variables.
            (Op::Alloca(_), _) if stack != 0 => {
                let (own, generic) = (self.name(), inst.name.take());
                let pointer = Operand::new(Type::Ptr(stack), Value::Local(own.clone()));
                inst.options.push(format!("addrspace({stack})").into());
                let cast = Inst::new(Op::Cast("addrspacecast".into()), Type::Ptr(0), [pointer]);
                let variable = Inst {
                    name: Some(own),
                    ty: Type::Ptr(stack),
                    ..inst
                };
                self.parts.variables.extend([
                    variable,
                    Inst {
                        name: generic,
                        ..cast
                    },
                ]);
            }
            (Op::Alloca(_), _) | (_, None) => self.parts.variables.push(inst),
            (_, Some(block)) => block.insts.push(inst),
        }
    }

    /// Adds an instruction that gives a value.
    fn define(&mut self, inst: Inst) -> Operand {
        let value = Param::new(inst.ty.clone(), self.name());
        self.push(Inst {
            name: Some(value.name.clone()),
            ..inst
        });
        value.operand()
    }

    fn cast(&mut self, keyword: &str, ty: Type, value: Operand) -> Operand {
        self.define(Inst::new(Op::Cast(keyword.into()), ty, [value]))
    }

    /// A value that the caller gives. In a block, each thread has a value, or a piece of memory, of its own.
    fn parameter(&mut self, ty: &Type) -> Operand {
        if !self.passes(ty) {
            let wider = self.parameter(&passable(ty));
            return self.cast("trunc", ty.clone(), wider);
        }
        let is_pointer = ty.address_space().is_some();
        if self.block.is_some() && !is_pointer {
            let pointer = self.pointer_to(ty);
            return self.define(Inst::new(Op::Load(None), ty.clone(), [pointer]));
        }
        let mut param = Param::new(ty.clone(), self.name());
        // Lanes that store through one pointer would race.
        if self.has_uniform_parameters
            && !is_pointer
            && ty.bits() <= Some(64)
            && self.dice.chance(UNIFORM)
        {
            param.attributes.push("inreg".into());
        }
        self.own_part(param, Type::Array(THREAD_STRIDE, Type::Int(8).into()))
    }

    /// A pointer to global memory that the caller gives, with room for a `ty`.
    fn pointer_to(&mut self, ty: &Type) -> Operand {
        let param = Param::new(Type::Ptr(1), self.name());
        self.own_part(param, ty.clone())
    }

    /// Adds a parameter. In a block, that is a pointer to one `part` for each thread, and this gives the thread's own.
    fn own_part(&mut self, param: Param, part: Type) -> Operand {
        let whole = param.operand();
        self.parts.params.push(param);
        match self.block.clone() {
            Some([thread, _]) => {
                self.define(Inst::new(Op::Gep(part), whole.ty.clone(), [whole, thread]))
            }
            None => whole,
        }
    }

    fn by_value(&mut self, content: &Type) -> Value {
        let stack = self.target.stack_space();
        let mut param = Param::new(Type::Ptr(stack), self.name());
        param.attributes = vec![
            format!("byval({content})").into(),
            format!("align {}", alignment(content)).into(),
        ];
        self.parts.params.push(param.clone());
        match stack {
            0 => param.operand().value,
            _ => {
                self.cast("addrspacecast", Type::Ptr(0), param.operand())
                    .value
            }
        }
    }

    fn value(&mut self, ty: &Type) -> Operand {
        let earlier = self
            .parts
            .values
            .iter()
            .filter(|value| value.ty == *ty)
            .collect_vec();
        if self.dice.chance(REUSE)
            && let Some(&value) = self.dice.pick(&earlier)
        {
            return value.clone();
        }
        let computed = if self.dice.chance(EARLY_LEAF) {
            None
        } else {
            self.idiom(self.idioms, ty)
        };
        let value = computed.unwrap_or_else(|| self.parameter(ty));
        self.parts.values.push(value.clone());
        value
    }

    /// Adds any idiom that gives a `ty`.
    fn idiom(&mut self, idioms: &[&'static Idiom], ty: &Type) -> Option<Operand> {
        self.fuel = self.fuel.checked_sub(1)?;
        // A kernel of AMDGCN has no `byval` parameters.
        let takes_by_value = !(self.is_kernel && self.target == Target::Amdgcn);
        let fits =
            |idiom: &&Idiom| idiom.gives(ty) && (takes_by_value || !idiom.text.contains("ptr %b"));
        let fitting = idioms.iter().copied().filter(fits).collect_vec();
        let fragment = (0..TRIES).find_map(|_| {
            let idiom = *self.dice.pick(&fitting)?;
            let fragment = self.fragment(idiom, ty)?;
            let globals = fragment.globals.iter().map(Global::construct);
            let is_avoided = fragment
                .insts()
                .map(Inst::construct)
                .chain(globals)
                .any(|construct| (self.avoid)(&construct));
            (!is_avoided).then_some(fragment)
        });
        self.fuel += u32::from(fragment.is_none());
        self.insert(fragment?, ty)
    }

    /// An idiom as a module, whose last function has its instructions.
    fn fragment(&mut self, idiom: &Idiom, ty: &Type) -> Option<Module> {
        let (id, name) = (self.id, self.name());
        let own = format!("@g{id}_{name}");
        let text =
            Blanks::fill(idiom.text, ty, self.palette, &mut self.dice)?.replace("@own", &own);
        let barrier = match self.target {
            Target::Amdgcn => {
                r#"fence syncscope("workgroup") release
                   call void @llvm.amdgcn.s.barrier()
                   fence syncscope("workgroup") acquire"#
            }
            Target::Nvptx => "call void @llvm.nvvm.barrier0()",
            Target::Spirv => "call void @_Z7barrierj(i32 1) convergent",
        };
        let text = text.replace("call void @barrier()", barrier);
        let (outside, inside) = text.split_once("---").unwrap_or(("", &text));
        let mut fragment = Module::parse(&format!(
            "{outside}\ndefine void @fragment() {{\nstart:\n{inside}\n}}"
        ))
        .ok()?;
        if self.dice.chance(NEAR_MISS) {
            mutate(&mut fragment, &mut self.dice);
        }
        Some(fragment)
    }

    fn insert(&mut self, mut fragment: Module, ty: &Type) -> Option<Operand> {
        let mut body = Arc::unwrap_or_clone(fragment.functions.pop()?);
        let prefix = self.name();
        let labels = body.blocks.iter().map(|block| &block.label);
        let defined = labels.chain(body.insts().filter_map(|inst| inst.name.as_ref()));
        let renamed = defined
            .map(|name| (name.clone(), format_smolstr!("{prefix}.{name}")))
            .collect();
        body.rename_locals(&renamed);

        let mut filled: Vec<(Name, Value)> = Vec::new();
        for operand in body.insts_mut().flat_map(|inst| &mut inst.operands) {
            match &operand.value {
                Value::Local(blank) if !blank.contains('.') => {
                    let value = filled
                        .iter()
                        .find(|(name, _)| name == blank)
                        .map(|(_, value)| value.clone());
                    let value = value.unwrap_or_else(|| self.fill(blank, &operand.ty, ty));
                    filled.push((blank.clone(), value.clone()));
                    operand.value = value;
                }
                Value::Literal(text) if !matches!(&**text, "poison" | "zeroinitializer") => {
                    operand.value = constants::splat(&operand.ty, operand.value.clone());
                }
                _ => {}
            }
        }
        for mut global in fragment.globals {
            if global.value == Some(Value::literal("poison")) {
                global.value = Some(constants::any(&global.ty, &mut self.dice));
            }
            self.parts.globals.push(global);
        }
        self.parts.helpers.extend(fragment.functions);

        // The idiom's first block goes on with the function's last, and its phis must name that.
        let current = self.parts.blocks.last()?.label.clone();
        body.rename_locals(
            &[(body.blocks[0].label.clone(), current)]
                .into_iter()
                .collect(),
        );
        for (position, block) in body.blocks.into_iter().enumerate() {
            if position > 0 {
                self.parts.blocks.push(Block {
                    label: block.label,
                    insts: Vec::new(),
                });
            }
            block.insts.into_iter().for_each(|inst| self.push(inst));
        }
        Some(Operand::new(
            ty.clone(),
            Value::Local(format_smolstr!("{prefix}.r")),
        ))
    }

    /// The value of a blank of type `ty`, in an idiom that gives a `result`.
    fn fill(&mut self, blank: &str, ty: &Type, result: &Type) -> Value {
        match blank.chars().next() {
            Some('t') if let Some([thread, _]) = &self.block => thread.value.clone(),
            Some('n') if let Some([_, size]) = &self.block => size.value.clone(),
            Some('b') => self.by_value(result),
            Some('p' | 'q') => self.parameter(ty).value,
            Some('d') => constants::divisor(ty, &mut self.dice),
            Some('c') => constants::any(ty, &mut self.dice),
            Some('v') if self.dice.chance(CONSTANT) => constants::any(ty, &mut self.dice),
            _ => self.value(ty).value,
        }
    }
}
