//! Changes to what a function computes, which leave its types as they are.

use itertools::Itertools;
use warpsmith_ir::{Inst, Module, Op, Operand, Operation, Type, Value};

use super::{any_inst, insts, site};
use crate::module::dice::{Dice, Percent};

/// A change applies to every instruction or constant like the chosen one. Patterns often need two that agree.
const EVERYWHERE: Percent = 40;

/// Operations that take the same operands, under the names that [`name_of`] gives.
#[rustfmt::skip]
const SIBLINGS: &[&[&str]] = &[
    &["add", "sub", "mul", "and", "or", "xor"],
    &["shl", "lshr", "ashr"],
    &["udiv", "sdiv", "urem", "srem"],
    &["fadd", "fsub", "fmul", "fdiv"],
    &["zext", "sext"],
    &["fptoui", "fptosi"],
    &["uitofp", "sitofp"],
    &["icmp eq", "icmp ne", "icmp slt", "icmp sle", "icmp sgt", "icmp sge", "icmp ult", "icmp ule", "icmp ugt", "icmp uge"],
    &[
        "fcmp oeq", "fcmp one", "fcmp olt", "fcmp ole", "fcmp ogt", "fcmp oge", "fcmp ord",
        "fcmp ueq", "fcmp une", "fcmp ult", "fcmp ule", "fcmp ugt", "fcmp uge", "fcmp uno",
    ],
    &[
        "atomicrmw add", "atomicrmw sub", "atomicrmw and", "atomicrmw nand", "atomicrmw or", "atomicrmw xor",
        "atomicrmw max", "atomicrmw min", "atomicrmw umax", "atomicrmw umin",
    ],
    &["atomicrmw fadd", "atomicrmw fsub", "atomicrmw fmax", "atomicrmw fmin"],
    &["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"],
    &["llvm.sadd.sat", "llvm.uadd.sat", "llvm.ssub.sat", "llvm.usub.sat"],
    &[
        "llvm.sadd.with.overflow", "llvm.uadd.with.overflow", "llvm.ssub.with.overflow", "llvm.usub.with.overflow",
        "llvm.smul.with.overflow", "llvm.umul.with.overflow",
    ],
    &["llvm.fshl", "llvm.fshr"],
    &["llvm.ctlz", "llvm.cttz", "llvm.abs"],
    &["llvm.ctpop", "llvm.bitreverse"],
    &["llvm.fptoui.sat", "llvm.fptosi.sat"],
    &["llvm.minnum", "llvm.maxnum", "llvm.minimum", "llvm.maximum", "llvm.copysign"],
    &["llvm.fma", "llvm.fmuladd"],
    &["llvm.floor", "llvm.ceil", "llvm.trunc", "llvm.rint", "llvm.round", "llvm.roundeven", "llvm.fabs"],
    &[
        "llvm.vector.reduce.add", "llvm.vector.reduce.mul", "llvm.vector.reduce.and", "llvm.vector.reduce.or",
        "llvm.vector.reduce.xor", "llvm.vector.reduce.smin", "llvm.vector.reduce.smax", "llvm.vector.reduce.umin",
        "llvm.vector.reduce.umax",
    ],
];

/// The parts of a signed operation's name, and of its unsigned sibling's.
#[rustfmt::skip]
const SIGNEDNESS: &[(&str, &str)] = &[
    ("sext", "zext"), ("ashr", "lshr"), ("sdiv", "udiv"), ("srem", "urem"), ("tosi", "toui"), ("sito", "uito"),
    ("icmp s", "icmp u"), ("rmw m", "rmw um"), (".sm", ".um"), (".sadd", ".uadd"), (".ssub", ".usub"),
];

/// Numbers that every format holds exactly.
const FLOATS: [&str; 9] = [
    "0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "-2.0", "4.0", "255.0",
];

fn name_of(inst: &Inst) -> String {
    match &inst.op {
        Op::Compare(word) | Op::AtomicRmw(word, _) => format!("{} {word}", inst.keyword()),
        _ => inst.intrinsic().unwrap_or(inst.keyword()).to_owned(),
    }
}

fn siblings(inst: &Inst) -> Option<&'static [&'static str]> {
    let name = name_of(inst);
    SIBLINGS.iter().copied().find(|row| row.contains(&&*name))
}

/// Whether an instruction makes a value of its operands, and takes any value for each.
pub(super) fn computes(inst: &Inst) -> bool {
    let is_plain = matches!(inst.op, Op::Binary(_) | Op::Compare(_) | Op::Cast(_));
    is_plain || inst.keyword() == "select" || siblings(inst).is_some()
}

/// The positions of the operands that may be any number. An intrinsic's `i1` is an immediate.
fn numbers(inst: &Inst) -> Vec<usize> {
    let is_number = |operand: &Operand| operand.ty.scalar().bits() > Some(1);
    inst.arguments().iter().positions(is_number).collect()
}

fn rename(inst: &mut Inst, name: &str) -> Option<()> {
    let old = name_of(inst);
    match &mut inst.op {
        Op::Binary(word) | Op::Cast(word) | Op::Compare(word) | Op::AtomicRmw(word, _) => {
            *word = name.rsplit(' ').next()?.into();
        }
        _ => {
            let callee = inst.callee()?.replacen(&old, name, 1);
            inst.operands.last_mut()?.value = Value::Global(callee.into());
        }
    }
    let allowed = Operation(inst.keyword()).flags();
    if inst.ty.scalar().bits().is_some() && !matches!(inst.ty.scalar(), Type::Float(_)) {
        inst.flags.retain(|flag| allowed.contains(&&**flag));
    } else if matches!(inst.op, Op::Cast(_)) {
        inst.flags.clear();
    }
    Some(())
}

pub(super) fn sibling(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let inst = any_inst(module, dice, |inst| siblings(inst).is_some())?;
    let (old, new) = (name_of(inst), dice.pick(siblings(inst)?)?);
    rename(inst, new)?;
    if dice.chance(EVERYWHERE) {
        let mut alike = insts(module).filter(|inst| name_of(inst) == old);
        alike.try_for_each(|inst| rename(inst, new))?;
    }
    module.declare_callees();
    Some(())
}

/// Makes every signed operation unsigned, and every unsigned operation signed.
pub(super) fn other_signedness(module: &mut Module, _: &mut Dice<'_, '_>) -> Option<()> {
    for inst in insts(module).filter(|inst| siblings(inst).is_some()) {
        let name = name_of(inst);
        let mut pairs = SIGNEDNESS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        if let Some((own, other)) = pairs.find(|(own, _)| name.contains(own)) {
            rename(inst, &name.replacen(own, other, 1))?;
        }
    }
    module.declare_callees();
    Some(())
}

/// A scalar constant, or the element of a constant vector that is the same in all its elements.
pub(super) fn element(value: &Value) -> Option<&str> {
    match value {
        Value::Literal(text) => match text.strip_prefix("splat (") {
            Some(rest) => rest.strip_suffix(')')?.rsplit(' ').next(),
            None if text == "zeroinitializer" => Some("0"),
            None => Some(text),
        },
        Value::Members(members) => {
            let elements = members.iter().map(|member| element(&member.value));
            elements.into_iter().all_equal_value().ok()?
        }
        _ => None,
    }
}

/// `element` as a constant of `ty`, in all its elements if `ty` is a vector.
pub(super) fn splat(ty: &Type, element: &str) -> Value {
    let scalar = Operand::new(ty.scalar().clone(), Value::literal(element));
    match ty.lanes() {
        Some(lanes) => Value::Members(vec![scalar; lanes as usize]),
        None => scalar.value,
    }
}

/// An integer as IR spells it in `bits` bits.
pub(super) fn wrapped(value: i128, bits: u32) -> String {
    let unused = i128::BITS.saturating_sub(bits);
    (value << unused >> unused).to_string()
}

fn nearby(ty: &Type, old: &Value, dice: &mut Dice<'_, '_>) -> Value {
    if let Value::Members(members) = old
        && element(old).is_none_or(|_| dice.chance(30))
    {
        let (mut members, last) = (members.clone(), members.len().saturating_sub(1));
        if let Some(member) = members.get_mut(dice.within(0..=last as u32) as usize) {
            member.value = nearby(&member.ty, &member.value, dice);
        }
        return Value::Members(members);
    }
    let Type::Int(bits) = *ty.scalar() else {
        return splat(ty, dice.one_of(&FLOATS));
    };
    let old = element(old).and_then(|text| text.parse().ok());
    let (old, width): (i128, _) = (old.unwrap_or(1), bits.min(i128::BITS - 1));
    let power = 1_i128 << dice.within(0..=width - 1);
    #[rustfmt::skip]
    let choices = [
        old.wrapping_add(1), old.wrapping_sub(1), old.wrapping_neg(), !old, old << 1, old << 1 | 1, old >> 1, old ^ power,
        dice.within(0..=width).into(), (width - 1).into(), (width / 2).into(), 0, -1, power, power - 1, 1 << (width - 1),
    ];
    splat(ty, &wrapped(dice.one_of(&choices), bits))
}

pub(super) fn nearby_constant(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let constants = |inst: &Inst| {
        let has_free_operands = match &inst.op {
            Op::Gep(_) => inst.operands.len() == 2,
            Op::Plain(keyword) => keyword != "resume",
            op => computes(inst) || matches!(op, Op::Store(_)),
        };
        let mut numbers = numbers(inst);
        numbers.retain(|&at| has_free_operands && inst.operands[at].value.local().is_none());
        numbers
    };
    let inst = any_inst(module, dice, |inst| !constants(inst).is_empty())?;
    let at = *dice.pick(&constants(inst))?;
    let old = inst.operands[at].clone();
    if let (Some(limit), true) = (index_limit(inst), at == inst.operands.len() - 1) {
        let mut index = || Value::literal(dice.within(0..=limit - 1).to_string());
        match &mut inst.operands[at].value {
            Value::Members(mask) => {
                let place = index().index()? as usize % mask.len().max(1);
                mask.get_mut(place)?.value = index();
            }
            value => *value = splat(&old.ty, element(&index())?),
        }
        return Some(());
    }
    let new = nearby(&old.ty, &old.value, dice);
    inst.operands[at].value = new.clone();
    if dice.chance(EVERYWHERE) {
        let operands = insts(module).filter(|inst| computes(inst));
        let operands = operands.flat_map(|inst| &mut inst.operands);
        operands
            .filter(|operand| **operand == old)
            .for_each(|operand| operand.value = new.clone());
    }
    Some(())
}

/// How many elements the last operand can choose from, if it is an index or a shuffle's mask.
pub(super) fn index_limit(inst: &Inst) -> Option<u32> {
    let lanes = inst.operands.first()?.ty.lanes()?;
    match inst.keyword() {
        "shufflevector" => Some(2 * lanes),
        "extractelement" | "insertelement" => Some(lanes),
        _ => None,
    }
}

pub(super) fn swapped_operands(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let inst = any_inst(module, dice, |inst| {
        computes(inst) && numbers(inst).len() > 1
    })?;
    let (a, b) = (*dice.pick(&numbers(inst))?, *dice.pick(&numbers(inst))?);
    (inst.operands[a].ty == inst.operands[b].ty).then(|| inst.operands.swap(a, b))
}

/// Puts another value that is at hand, or a new parameter, in the place of an operand.
pub(super) fn other_operand(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let (function, block, at) = site(module, dice, computes)?;
    let (earlier, rest) = function.blocks[block].insts.split_at(at);
    let position = *dice.pick(&numbers(&rest[0]))?;
    let ty = rest[0].operands[position].ty.clone();
    let params = function.params.iter().map(|param| param.operand());
    let at_hand = params.chain(earlier.iter().filter_map(Inst::result));
    let at_hand = at_hand.filter(|value| value.ty == ty).collect_vec();
    let new = match dice.pick(&at_hand) {
        Some(value) if dice.chance(60) => value.clone(),
        _ => function.add_param(ty),
    };
    function.blocks[block].insts[at].operands[position] = new;
    Some(())
}

/// Takes away what an instruction promises, or makes it promise something.
pub(super) fn other_flags(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let inst = any_inst(module, dice, computes)?;
    let flags = match (&inst.op, inst.ty.scalar()) {
        _ if !inst.flags.is_empty() => &[],
        (Op::Binary(_) | Op::Call(_), Type::Float(_)) => &["nnan", "nsz", "contract", "ninf"][..],
        _ => Operation(inst.keyword()).flags(),
    };
    inst.flags = Vec::from_iter(dice.pick(flags).map(|&flag| flag.into()));
    Some(())
}
