//! The same computation on other types.

use itertools::Itertools;
use warpsmith_ir::{Float, Function, Inst, Module, Op, Operand, Target, Type, Value};

use super::operations::{computes, element, index_limit, splat, wrapped};
use crate::module::dice::Dice;

const FLOATS: [Float; 4] = [Float::Float, Float::Half, Float::Double, Float::Bfloat];
const WIDTHS: [u32; 8] = [8, 16, 16, 32, 32, 64, 64, 128];
const LANES: [u32; 6] = [2, 2, 2, 3, 4, 8];

pub(super) fn other_element(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let mut types = module.types_used();
    types.retain(|ty| matches!(ty, Type::Float(_) | Type::Int(2..)));
    let old = dice.pick(&types)?;
    let new = match old {
        Type::Float(_) => Type::Float(dice.one_of(&FLOATS)),
        _ => Type::Int(dice.one_of(&WIDTHS)),
    };
    retype(module, &|ty| (ty == old).then(|| new.clone()))
}

/// Doubles or halves every integer, so that extensions and truncations keep their ratios.
pub(super) fn other_widths(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let is_wider = dice.chance(50);
    retype(module, &|ty| match *ty {
        Type::Int(bits @ 8..=64) if is_wider => Some(Type::Int(bits * 2)),
        Type::Int(bits @ 16..) if !is_wider => Some(Type::Int(bits / 2)),
        _ => None,
    })
}

/// Gives vectors another length, or makes vectors of the scalars in straight-line code.
pub(super) fn other_lanes(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let (lanes, types) = (dice.one_of(&LANES), module.types_used());
    if let Some(old) = dice.pick(&types.iter().filter_map(Type::lanes).collect_vec()) {
        let replace = |ty: &Type| (ty.lanes() == Some(*old)).then(|| ty.scalar().vector(lanes));
        return retype(module, &replace);
    }
    without_addressing(module);
    let takes_vectors = |inst: &Inst| match inst.op {
        Op::Load(None) | Op::Store(None) | Op::Ret | Op::Phi | Op::Plain(_) | Op::Binary(_) => true,
        Op::Compare(_) | Op::Cast(_) => inst.types().all(|ty| ty.bits().is_some()),
        Op::Br => inst.operands.is_empty(),
        Op::Call(_) if inst.ty.bits().is_some() => {
            computes(inst) || (inst.intrinsic().is_some() && inst.types().all_equal())
        }
        _ => false,
    };
    let selects_pointer = |inst: &Inst| inst.keyword() == "select" && inst.ty.bits().is_none();
    let fits = |inst: &Inst| takes_vectors(inst) && !selects_pointer(inst);
    module.insts().all(fits).then_some(())?;
    retype(module, &|ty| ty.bits().map(|_| ty.vector(lanes)))
}

/// Moves accesses between the address spaces that every target has: generic or private, global, and shared.
pub(super) fn other_address_space(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let mut pointers = module.types_used();
    pointers.retain(|ty| matches!(ty, Type::Ptr(_)));
    let (old, new) = (dice.pick(&pointers)?, Type::Ptr(dice.one_of(&[0, 1, 3])));
    retype(module, &|ty| (ty == old).then(|| new.clone()))
}

/// Makes parameters of the addresses and of what the target's intrinsics return, since those have fixed types.
fn without_addressing(module: &mut Module) {
    let is_fixed = |inst: &Inst| {
        let is_of_target = inst.callee().and_then(|name| Target::of_intrinsic(name));
        matches!(inst.op, Op::Gep(_)) || (is_of_target.is_some() && inst.name.is_some())
    };
    (module.definitions_mut()).for_each(|function| function.remove_insts(is_fixed));
    module.repair_calls();
    module.prune();
}

fn retype(module: &mut Module, replace: &dyn Fn(&Type) -> Option<Type>) -> Option<()> {
    let mut retyped = module.retyped(replace).or_else(|| {
        without_addressing(module);
        module.retyped(replace)
    })?;
    for (new, old) in retyped.definitions_mut().zip(module.definitions()) {
        drop_value_attributes(new);
        (new.insts_mut().zip(old.insts())).try_for_each(|(new, old)| repair(new, old))?;
    }
    retyped
        .functions
        .retain(|function| function.is_defined() || !function.name.starts_with("llvm."));
    retyped.declare_callees();
    *module = retyped;
    Some(())
}

/// These attributes are for some types only.
fn drop_value_attributes(function: &mut Function) {
    let of_params = function
        .params
        .iter_mut()
        .map(|param| &mut param.attributes);
    for attributes in of_params.chain([&mut function.flags]) {
        attributes.retain(|word| !matches!(&**word, "zeroext" | "signext"));
    }
}

/// Gives a retyped instruction the constants of the `old` one. `None` if the instruction cannot be valid.
fn repair(new: &mut Inst, old: &Inst) -> Option<()> {
    let (limit, last) = (index_limit(new), old.operands.len().saturating_sub(1));
    let takes_switch = ["llvm.ctlz", "llvm.cttz", "llvm.abs"]
        .iter()
        .any(|name| old.calls(name));
    for (at, (own, was)) in new.operands.iter_mut().zip(&old.operands).enumerate() {
        let is_constant = was.value.local().is_none();
        let is_immediate = match &old.op {
            Op::Gep(_) => at > 0,
            Op::Call(_) => at == 1 && takes_switch,
            _ => false,
        };
        if let (Some(limit), true) = (limit, at == last && is_constant) {
            *own = index(was, own.ty.lanes(), limit);
        } else if is_immediate && is_constant {
            own.clone_from(was);
        } else if let Some(constant) = converted(was, &own.ty) {
            own.value = constant;
        }
    }
    let is_atomic = matches!(
        old.op,
        Op::Load(Some(_)) | Op::Store(Some(_)) | Op::AtomicRmw(..) | Op::CmpXchg(_)
    );
    let is_retyped = new.types().ne(old.types());
    if is_retyped && is_atomic {
        new.options = vec!["align 16".into()];
    } else if is_retyped && matches!(old.op, Op::Load(_) | Op::Store(_)) {
        new.options.clear();
    }
    let is_byte_swap_of_bytes = new.calls("llvm.bswap") && new.ty.scalar().bits()? % 16 != 0;
    let fills_with_words = new.calls("llvm.memset") && new.operands.get(1)?.ty != Type::Int(8);
    let has_equal_cases = new.op == Op::Switch && !new.operands.iter().all_unique();
    (!is_byte_swap_of_bytes && !fills_with_words && !has_equal_cases).then_some(())
}

/// A constant index, or a shuffle's mask with this many `lanes`, that stays below `limit`.
fn index(old: &Operand, lanes: Option<u32>, limit: u32) -> Operand {
    let scalar = |value: &Value| {
        let index = value.index().unwrap_or(0) % u64::from(limit);
        Operand::int(32, index as i64)
    };
    match (lanes, &old.value) {
        (None, value) => scalar(value),
        (Some(lanes), Value::Members(mask)) => {
            let mask = mask.iter().cycle().take(lanes as usize);
            let mask = mask.map(|member| scalar(&member.value)).collect();
            Operand::new(Type::I32.vector(lanes), Value::Members(mask))
        }
        (Some(lanes), _) => Operand::zero(Type::I32.vector(lanes)),
    }
}

/// A constant in another type. A number that stands for the old width, such as the top bit's position, moves with it.
fn converted(old: &Operand, ty: &Type) -> Option<Value> {
    let text = element(&old.value).filter(|_| old.ty != *ty)?;
    let (from, to) = match (old.ty.scalar(), ty.scalar()) {
        (from, to) if from == to && text != "0" => return Some(splat(ty, text)),
        (&Type::Int(from @ 2..=64), &Type::Int(to @ 2..)) => (from, to),
        // Every format holds a small multiple of a quarter exactly.
        (_, Type::Float(format)) if *format != Float::Fp128 => {
            let number = text.parse::<f64>().ok()?;
            let is_exact = (number * 4.0).fract() == 0.0 && number.abs() <= 64.0;
            return is_exact.then(|| splat(ty, &format!("{number:.2}")));
        }
        _ => return None,
    };
    let landmarks = |bits: u32| {
        let (bits, half) = (bits.min(i128::BITS - 1), bits / 2);
        let positions = [bits, bits - 1, half].map(i128::from);
        let top = 1_i128 << (bits - 1);
        positions
            .into_iter()
            .chain([(1 << half.min(64)) - 1, top - 1, -top])
    };
    let number = text.parse().ok()?;
    let mut moved = landmarks(from).zip(landmarks(to));
    let moved = moved.find_map(|(old, new)| (old == number).then_some(new));
    Some(splat(ty, &wrapped(moved.unwrap_or(number), to)))
}
