//! The built-in functions of OpenCL that take several instructions, written in IR.

use std::sync::Arc;

use warpsmith_ir::{Function, Module, Type};

/// Which functions of a name a body is for.
#[derive(Clone, Copy)]
enum Overloads {
    /// Those whose parameters all have one integer type.
    Integers,
    /// Those whose parameters all have one floating-point type.
    Floats,
    All,
}

/// An operand that does not fit into 24 bits gives a result that OpenCL leaves open.
const PRODUCT_24: &str = "%x = shl n$sw $T %a, $8; %a24 = $shr $T %x, $8; %y = shl n$sw $T %b, $8; %b24 = $shr $T %y, $8; \
                          %product = mul $T %a24, %b24";
const WIDENED: &str = "%x = $ext $T %a to $W; %y = $ext $T %b to $W";
const DOT: &str = "%squares = fmul contract $A %x, %y; %sum = call contract $T @llvm.vector.reduce.fadd($T -0.0, $A %squares)";

/// Each body has the parameters `%a`, `%b` and `%c`, and leaves its result in `%r`. A digit that ends a name is dropped.
///
/// `$T` is the result's type and `$W` that type at twice the width. `$A` and `$Z` are the types of the first and the last
/// parameter, and `$8` is a constant of the result's type. `$s`, `$ext` and `$shr` follow the first parameter's sign.
#[rustfmt::skip]
const BODIES: &[(&str, Overloads, &[&str])] = {
    use Overloads::*;
    &[
        ("mul24", Integers, &[PRODUCT_24, "%r = add $T %product, $0"]),
        ("mad24", Integers, &[PRODUCT_24, "%r = add $T %product, %c"]),
        ("abs", Integers, &["%minus = sub $T $0, %a; %is = icmp $slt $T %a, $0; %r = select $B %is, $T %minus, $T %a"]),
        ("clz", Integers, &["%r = call $T @llvm.ctlz($T %a, i1 false)"]),
        ("ctz", Integers, &["%r = call $T @llvm.cttz($T %a, i1 false)"]),
        ("add_sat", Integers, &["%r = call $T @llvm.$sadd.sat($T %a, $T %b)"]),
        ("sub_sat", Integers, &["%r = call $T @llvm.$ssub.sat($T %a, $T %b)"]),
        ("rotate", Integers, &["%r = call $T @llvm.fshl($T %a, $T %a, $T %b)"]),
        ("mul_hi", Integers, &[WIDENED, "%p = mul $W %x, %y; %high = lshr $W %p, $half; %r = trunc $W %high to $T"]),
        ("hadd", Integers, &["%both = and $T %a, %b; %one = xor $T %a, %b; %h = $shr $T %one, $1; %r = add $T %both, %h"]),
        ("clamp", Integers, &["%x = call $T @llvm.$smax($T %a, $T %b); %r = call $T @llvm.$smin($T %x, $T %c)"]),
        ("clamp", Floats, &["%x = call $T @llvm.maxnum($T %a, $T %b); %r = call $T @llvm.minnum($T %x, $T %c)"]),
        ("mix", Floats, &["%x = fsub contract $T %b, %a; %r = call $T @llvm.fmuladd($T %x, $T %c, $T %a)"]),
        ("dot", Floats, &["%x = freeze $A %a; %y = freeze $A %b", DOT, "%r = freeze $T %sum"]),
        ("length", Floats, &["%x = freeze $A %a; %y = freeze $A %a", DOT, "%r = call $T @_Z4sqrtf($T %sum)"]),
        ("distance", Floats, &["%x = fsub $A %a, %b; %y = freeze $A %x", DOT, "%r = call $T @_Z4sqrtf($T %sum)"]),
        ("isnan", Floats, &["%is = fcmp uno $A %a, %a; %r = $truth $B %is to $T"]),
        ("isinf", Floats, &["%is = call $B @llvm.is.fpclass($A %a, i32 516); %r = $truth $B %is to $T"]),
        ("select", All, &["%is = icmp $chooses $Z %c, zeroinitializer; %r = select $B %is, $T %b, $T %a"]),
        ("vload", All, &["%at = getelementptr $ARRAY, $Z %b, $A %a; %r = load $T, $Z %at, align $align"]),
        ("vstore", All, &["%at = getelementptr $ARRAY, $Z %c, $SECOND %b; store $A %a, $Z %at, align $align"]),
        ("atomic_cmpxchg", All, &["%p = cmpxchg $A %a, $T %b, $T %c monotonic monotonic; %r = extractvalue { $T, i1 } %p, 0"]),
    ]
};

/// Gives a body to each such function that `module` only declares. The evaluator has no other model of them.
pub fn define_built_ins(module: &mut Module) {
    for function in &mut module.functions {
        if !function.is_defined()
            && let Some(defined) = definition(function)
        {
            *function = Arc::new(defined);
        }
    }
}

/// The name of one of OpenCL's functions, and its mangled parameters.
pub(crate) fn unmangled(callee: &str) -> Option<(&str, &str)> {
    let rest = callee.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Whether the last of some mangled parameters that is an integer has a sign.
pub(crate) fn sign_of(parameters: &str) -> Option<char> {
    parameters.chars().rev().find_map(|letter| match letter {
        'c' | 's' | 'i' | 'l' => Some('s'),
        'h' | 't' | 'j' | 'm' => Some('u'),
        _ => None,
    })
}

fn definition(declared: &Function) -> Option<Function> {
    let (name, mangled) = unmangled(&declared.name)?;
    let sign = sign_of(mangled).unwrap_or('s');
    let body = match name.strip_prefix("convert_") {
        Some(destination) => conversion(destination, sign, declared)?,
        None => body(name, declared)?,
    };
    let end = if declared.ret == Type::Void {
        "ret void"
    } else {
        "ret $T %r"
    };
    let text = filled(&format!("{body}; {end}"), sign, declared)?.replace("; ", "\n");
    let mut parsed = Module::parse(&format!("define void @f() {{\nstart:\n{text}\n}}")).ok()?;
    let mut function = declared.clone();
    function.blocks = Arc::unwrap_or_clone(parsed.functions.pop()?).blocks;
    function.flags.push("internal".into());
    for (param, name) in function.params.iter_mut().zip(["a", "b", "c"]) {
        param.name = name.into();
    }
    Some(function)
}

fn is_float(ty: &Type) -> bool {
    matches!(ty.scalar(), Type::Float(_))
}

fn body(name: &str, declared: &Function) -> Option<String> {
    let first = &declared.params.first()?.ty;
    let is_uniform = declared.params.iter().all(|param| param.ty == *first);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let (.., parts) = BODIES
        .iter()
        .find(|(known, overloads, _)| match overloads {
            Overloads::Integers => *known == name && is_uniform && !is_float(first),
            Overloads::Floats => *known == name && is_uniform && is_float(first),
            Overloads::All => *known == stem,
        })?;
    Some(parts.join("; "))
}

/// The body of `convert_uint4` or `convert_char_sat`. Most that name a rounding mode have none.
fn conversion(destination: &str, sign: char, declared: &Function) -> Option<String> {
    let (from, to) = (&declared.params.first()?.ty, &declared.ret);
    let (destination, suffix) = destination.split_once('_').unwrap_or((destination, ""));
    let own = if destination.starts_with('u') {
        'u'
    } else {
        's'
    };
    let order = from.scalar().bits().cmp(&to.scalar().bits());
    let cast = match (is_float(from), is_float(to), suffix) {
        (true, false, "sat") => return Some(format!("%r = call $T @llvm.fpto{own}i.sat($A %a)")),
        (true, false, "sat_rte") => {
            return Some(format!(
                "%x = call $A @llvm.rint($A %a); %r = call $T @llvm.fpto{own}i.sat($A %x)"
            ));
        }
        (.., suffix) if !suffix.is_empty() => return None,
        (true, false, _) => format!("fpto{own}i"),
        (false, true, _) => format!("{sign}itofp"),
        _ if order.is_eq() => "bitcast".to_owned(),
        (true, true, _) => if order.is_lt() { "fpext" } else { "fptrunc" }.to_owned(),
        (false, false, _) => if order.is_lt() { "$ext" } else { "trunc" }.to_owned(),
    };
    Some(format!("%r = {cast} $A %a to $T"))
}

fn filled(body: &str, sign: char, declared: &Function) -> Option<String> {
    let (first, result) = (&declared.params.first()?.ty, &declared.ret);
    let data = if *result == Type::Void { first } else { result };
    let (element, lanes) = (data.scalar(), data.lanes());
    let bits = element.bits()?;
    let shaped =
        |element: String| lanes.map_or(element.clone(), |lanes| format!("<{lanes} x {element}>"));
    let constant = |width: u64, value: u64| match lanes {
        Some(_) => format!("splat (i{width} {value})"),
        None => value.to_string(),
    };
    let by_sign =
        |signed: &str, unsigned: &str| if sign == 's' { signed } else { unsigned }.to_owned();
    // A blank whose name starts with another's comes before that other blank.
    let blanks = [
        ("$ARRAY", format!("[{} x {element}]", lanes.unwrap_or(1))),
        (
            "$SECOND",
            declared
                .params
                .get(1)
                .map_or(first, |param| &param.ty)
                .to_string(),
        ),
        ("$T", result.to_string()),
        ("$A", first.to_string()),
        ("$Z", declared.params.last()?.ty.to_string()),
        ("$W", shaped(format!("i{}", 2 * bits))),
        ("$B", shaped("i1".to_owned())),
        ("$align", (bits / 8).to_string()),
        (
            "$truth",
            if lanes.is_some() { "sext" } else { "zext" }.to_owned(),
        ),
        (
            "$chooses",
            if lanes.is_some() { "slt" } else { "ne" }.to_owned(),
        ),
        ("$half", constant(2 * bits, bits)),
        ("$0", constant(bits, 0)),
        ("$1", constant(bits, 1)),
        ("$8", constant(bits, 8)),
        ("$ext", by_sign("sext", "zext")),
        ("$shr", by_sign("ashr", "lshr")),
        ("$s", sign.to_string()),
    ];
    let fill = |text: String, (blank, value): (&str, String)| text.replace(blank, &value);
    Some(blanks.into_iter().fold(body.to_owned(), fill))
}
