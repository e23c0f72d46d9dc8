//! What a target's arithmetic intrinsics and OpenCL's built-in functions stand for.

use super::bounds::Approximation;
use super::floats::FloatOp;
use super::integers::IntOp;
use super::operation::Elementwise;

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

/// The name of one of OpenCL's functions, and its mangled parameters.
fn unmangled(callee: &str) -> Option<(&str, &str)> {
    let rest = callee.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Whether the last of some mangled parameters that is an integer has a sign.
fn sign_of(parameters: &str) -> Option<char> {
    parameters.chars().rev().find_map(|letter| match letter {
        'c' | 's' | 'i' | 'l' => Some('s'),
        'h' | 't' | 'j' | 'm' => Some('u'),
        _ => None,
    })
}

/// The arithmetic of one of OpenCL's functions, or of one of AMDGPU's approximate intrinsics.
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
    let (name, parameters) = unmangled(callee)?;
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
        _ => approximate(name.strip_prefix("native_").unwrap_or(name))?,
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
