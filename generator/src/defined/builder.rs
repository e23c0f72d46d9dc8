//! Puts idioms together into a function.

use std::sync::Arc;

use itertools::Itertools;
use smol_str::format_smolstr;
use warpsmith_ir::{
    Block, Construct, Function, Global, Inst, Module, Name, Op, Operand, Param, Target, Type, Value,
};

use super::constants;
use super::template::{Blanks, Idiom};
use super::types::{Palette, alignment, is_passable, passable};
use crate::module::dice::{Dice, Percent};

/// A function is a kernel, which stores its result.
const KERNEL: Percent = 20;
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
    idioms: &'a [&'static Idiom],
    palette: &'a Palette,
    id: u64,
    avoid: &'a dyn Fn(&Construct) -> bool,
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
        let is_kernel = self.dice.chance(KERNEL);
        self.has_odd_interface = !is_kernel && self.dice.chance(ODD_INTERFACE);
        let result = (0..TRIES).find_map(|_| {
            let ty = self.palette.any(&mut self.dice);
            self.idiom(&ty)
        });
        let mut result = result.unwrap_or_else(|| self.parameter(&Type::I32));
        let mut function = Function::new(format_smolstr!("f{}_", self.id), Type::Void);
        if is_kernel {
            let out = self.parameter(&Type::Ptr(1));
            function.flags.push(self.target.kernel_convention().into());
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

    fn push(&mut self, inst: Inst) {
        match (&inst.op, self.parts.blocks.last_mut()) {
            (Op::Alloca(_), _) | (_, None) => self.parts.variables.push(inst),
            (_, Some(block)) => block.insts.push(inst),
        }
    }

    fn cast(&mut self, keyword: &str, ty: Type, value: Operand) -> Operand {
        let name = self.name();
        self.push(Inst {
            name: Some(name.clone()),
            ..Inst::new(Op::Cast(keyword.into()), ty.clone(), [value])
        });
        Operand::new(ty, Value::Local(name))
    }

    fn parameter(&mut self, ty: &Type) -> Operand {
        if !self.passes(ty) {
            let wider = self.parameter(&passable(ty));
            return self.cast("trunc", ty.clone(), wider);
        }
        let param = Param::new(ty.clone(), self.name());
        self.parts.params.push(param.clone());
        param.operand()
    }

    fn by_value(&mut self, content: &Type) -> Value {
        let mut param = Param::new(Type::Ptr(0), self.name());
        param.attributes = vec![
            format!("byval({content})").into(),
            format!("align {}", alignment(content)).into(),
        ];
        self.parts.params.push(param.clone());
        param.operand().value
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
            self.idiom(ty)
        };
        let value = computed.unwrap_or_else(|| self.parameter(ty));
        self.parts.values.push(value.clone());
        value
    }

    /// Adds any idiom that gives a `ty`.
    fn idiom(&mut self, ty: &Type) -> Option<Operand> {
        self.fuel = self.fuel.checked_sub(1)?;
        let fitting = self
            .idioms
            .iter()
            .copied()
            .filter(|idiom| idiom.domain.accepts(ty))
            .collect_vec();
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
        let (outside, inside) = text.split_once("---").unwrap_or(("", &text));
        Module::parse(&format!(
            "{outside}\ndefine void @fragment() {{\nstart:\n{inside}\n}}"
        ))
        .ok()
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
            Some('b') => self.by_value(result),
            Some('p' | 'q') => self.parameter(ty).value,
            Some('d') => constants::divisor(ty, &mut self.dice),
            Some('c') => constants::any(ty, &mut self.dice),
            Some('v') if self.dice.chance(CONSTANT) => constants::any(ty, &mut self.dice),
            _ => self.value(ty).value,
        }
    }
}
