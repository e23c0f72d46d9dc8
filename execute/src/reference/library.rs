//! What a target's arithmetic intrinsics and OpenCL's built-in functions stand for.

use warpsmith_ir::{Inst, Module, Value};

use super::floats::FloatOp;
use super::integers::IntOp;
use super::operation::Elementwise;
use crate::built_ins::{sign_of, unmangled};
use crate::value::{Approximation, LibraryFunction, without_precision};

/// The PTX for an intrinsic of NVVM, in which `$` is all its operands.
pub(super) fn ptx_of(callee: &str) -> Option<String> {
    let name = callee.strip_prefix("llvm.nvvm.")?;
    let ty = |letters: &str| {
        Some(match letters {
            "f" | "f32" => "f32",
            "d" | "f64" => "f64",
            "h" | "f16" => "f16",
            "i" => "s32",
            "ui" => "u32",
            "ll" => "s64",
            "ull" => "u64",
            _ => return None,
        })
    };
    let flushes = if name.contains(".ftz") { ".ftz" } else { "" };
    let parts: Vec<&str> = name.split('.').filter(|part| *part != "ftz").collect();
    let mnemonic = match parts[..] {
        ["d2i", "lo"] => return Some("mov.b64 {$0, _}, $1".to_owned()),
        ["d2i", "hi"] => return Some("mov.b64 {_, $0}, $1".to_owned()),
        ["lohi", "i2d"] => return Some("mov.b64 $0, {$1, $2}".to_owned()),
        ["cp", "async", order, "group" | "all"] => {
            let count = if parts[3] == "group" && order == "wait" {
                " $0"
            } else {
                ""
            };
            return Some(format!("cp.async.{order}_{}{count}", parts[3]));
        }
        [
            "cp",
            "async",
            cache,
            "shared",
            "global",
            size,
            ref rest @ ..,
        ] => {
            let read = if rest == ["s"] { ", $2" } else { "" };
            return Some(format!(
                "cp.async.{cache}.shared.global [$0], [$1], {size}{read}"
            ));
        }
        ["prmt"] => "prmt.b32".to_owned(),
        ["div", "full"] => format!("div.full{flushes}.f32"),
        ["sqrt", "f"] => "sqrt.approx.f32".to_owned(),
        ["mulhi", letters] => format!("mul.hi.{}", ty(letters)?),
        ["mul24", letters] => format!("mul24.lo.{}", ty(letters)?),
        ["saturate", letters] => format!("cvt{flushes}.sat.{0}.{0}", ty(letters)?),
        [opcode @ ("fmin" | "fmax" | "fabs"), letters] => {
            format!("{}{flushes}.{}", &opcode[1..], ty(letters)?)
        }
        [direction @ ("floor" | "ceil" | "trunc" | "round"), letters] => {
            let mode = match direction {
                "floor" => "rmi",
                "ceil" => "rpi",
                "trunc" => "rzi",
                _ => "rni",
            };
            format!("cvt.{mode}{flushes}.{0}.{0}", ty(letters)?)
        }
        [
            opcode,
            mode @ ("rn" | "rz" | "rm" | "rp" | "approx"),
            letters,
        ] => {
            format!("{opcode}.{mode}{flushes}.{}", ty(letters)?)
        }
        [conversion, mode @ ("rn" | "rz" | "rm" | "rp")] => {
            let (from, to) = conversion.split_once('2')?;
            let (from, to) = (ty(from)?, ty(to)?);
            let whole = if to.starts_with('f') { "" } else { "i" };
            format!("cvt.{mode}{whole}{flushes}.{to}.{from}")
        }
        _ => return None,
    };
    Some(format!("{mnemonic} $"))
}

/// What llc puts in the place of a call of `__nvvm_reflect`, by which libdevice asks how to round.
pub(super) fn reflection(call: &Inst, module: &Module) -> Option<u32> {
    let Value::Global(name) = &call.arguments().first()?.value else {
        return None;
    };
    let question = module.globals.iter().find(|global| global.name == *name)?;
    let flag = match question.value.as_ref()? {
        Value::Literal(text) if text == r#"c"__CUDA_FTZ\00""# => "nvvm-reflect-ftz",
        Value::Literal(text) if text == r#"c"__CUDA_PREC_SQRT\00""# => "nvvm-reflect-prec-sqrt",
        _ => return None,
    };
    let mut settings = module.entities.iter();
    match settings.find_map(|entity| entity.text.split_once(&format!("!\"{flag}\", i32 "))) {
        // Only some versions know the other flag.
        Some((_, value)) if flag.ends_with("ftz") => value.trim_end_matches('}').parse().ok(),
        Some(_) => None,
        None => Some(0),
    }
}

/// The arithmetic of a function of OpenCL, libdevice or ocml, or of an approximate intrinsic of AMDGPU.
pub(super) fn arithmetic_of(callee: &str, is_float: bool) -> Option<Elementwise> {
    let approximate = |name: &str| name.parse().ok().map(FloatOp::Approximated);
    if let Some(name) = callee.strip_prefix("llvm.amdgcn.") {
        let op = match name.split_once('.')? {
            ("log", "f16" | "f32") => FloatOp::Approximated(Approximation::Log2),
            (name @ ("rcp" | "rsq" | "sqrt" | "exp2"), "f16" | "f32" | "f64") => approximate(name)?,
            _ => return None,
        };
        return Some(Elementwise::Float(op));
    }
    let of_library = LibraryFunction::named(callee);
    let (name, parameters) = match &of_library {
        Some(function) => (&*function.name, ""),
        None => unmangled(callee)?,
    };
    if !is_float {
        let op = match name {
            "min" | "max" => IntOp::named(&format!("{}{name}", sign_of(parameters)?))?,
            "popcount" => IntOp::CountOnes,
            _ => return None,
        };
        return Some(Elementwise::Int(op));
    }
    let op = match name {
        "fma" | "fabs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "rint" | "ldexp" => {
            FloatOp::named(name)?
        }
        "mad" => FloatOp::MulAdd,
        "fmin" => FloatOp::named("minnum")?,
        "fmax" => FloatOp::named("maxnum")?,
        "fmod" => FloatOp::Rem,
        "div" | "rcp" => return None,
        _ => approximate(without_precision(name))?,
    };
    Some(Elementwise::Float(op))
}

/// What `atomicrmw` calls the update of one of OpenCL's atomic functions. Those without an operand take 1.
pub(super) fn update_of(callee: &str) -> Option<&str> {
    let (name, parameters) = unmangled(callee)?;
    let name = name
        .strip_prefix("atomic_")
        .or_else(|| name.strip_prefix("atom_"))?;
    Some(match (name, sign_of(parameters)?) {
        ("inc", _) => "add",
        ("dec", _) => "sub",
        ("min", 'u') => "umin",
        ("max", 'u') => "umax",
        ("add" | "sub" | "and" | "or" | "xor" | "xchg" | "min" | "max", _) => name,
        _ => return None,
    })
}
