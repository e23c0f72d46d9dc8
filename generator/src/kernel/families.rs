//! Every operation that a kernel can hold, by family.
//!
//! A row gives the name, the scalars, the shapes, the first clang, the type of the result and the source.

use warpsmith_ir::{Language, Target};

use super::operation::Domain::{
    All, CFloats, Floats, Ints, Libm, LibmHalf, Only, Registers, Signed, Unsigned, Words,
};
use super::operation::Form::{Either, Single, Standard, Vector};
use super::operation::Yields::{Element, Int, Long, Nothing, Same};
use super::operation::{Domain, Family, Operation, row};
use super::{Scalar, atomics, calls, control, convert, memory, structs};

pub(super) const FAMILIES: &[Family] = &[
    Family::pure(&["arithmetic"], ARITHMETIC),
    Family::pure(&["math", "intrinsics"], ELEMENTWISE),
    Family::pure(&["math", "intrinsics", "libm"], LIBM),
    Family::pure(&["math", "intrinsics", "libm"], LIBM_PARTS),
    Family::pure(&["bits", "intrinsics"], BITS),
    Family::pure(&["vectors", "vector"], LANES),
    Family::pure(&["conversions", "casts"], convert::CONVERSIONS),
    Family::pure(&["punning", "casts"], convert::PUNS),
    Family::pure(&["structs", "aggregates"], structs::OPERATIONS),
    Family::impure(&["calls", "helpers"], calls::OPERATIONS),
    Family::impure(&["memory"], memory::OPERATIONS),
    Family::impure(&["atomics", "atomic"], atomics::OPERATIONS),
    Family::impure(&["control", "control-flow"], control::OPERATIONS),
    // Only the SPIR-V back end knows OpenCL's library. To the others it is a set of undefined functions.
    Family {
        exists_in: |language, target| language == Language::OpenCl && target == Target::Spirv,
        ..Family::pure(&["library"], OPENCL)
    },
    Family {
        exists_in: |language, _| language == Language::Sycl,
        ..Family::pure(&["library"], SYCL)
    },
];

const HALF: Domain = Only(Scalar::Half);
const FLOAT: Domain = Only(Scalar::Float);

#[rustfmt::skip]
const ARITHMETIC: &[Operation] = &[
    row("add",          Ints,     Either, 14, Same, "$a + $b"),
    row("sub",          Ints,     Either, 14, Same, "$a - $b"),
    row("mul",          Ints,     Either, 14, Same, "$a * $b"),
    row("sdiv",         Signed,   Either, 14, Same, "$a / $b"),
    row("udiv",         Unsigned, Either, 14, Same, "$a / $b"),
    row("srem",         Signed,   Either, 14, Same, "$a % $b"),
    row("urem",         Unsigned, Either, 14, Same, "$a % $b"),
    row("and",          Ints,     Either, 14, Same, "$a & ~$b"),
    row("or",           Ints,     Either, 14, Same, "$a | $b"),
    row("xor",          Ints,     Either, 14, Same, "$a ^ $b"),
    row("shl",          Unsigned, Either, 14, Same, "$a << ($b & ($E)$m)"),
    row("lshr",         Unsigned, Either, 14, Same, "$a >> ($b & ($E)$m)"),
    row("ashr",         Signed,   Either, 14, Same, "$a >> ($b & ($E)$m)"),
    row("icmp",         Ints,     Single, 14, Int,  "$a $? $b"),
    row("fadd",         Floats,   Either, 14, Same, "$a + $b"),
    row("fsub",         Floats,   Either, 14, Same, "$a - $b"),
    row("fmul",         Floats,   Either, 14, Same, "$a * $b"),
    row("fdiv",         Floats,   Either, 14, Same, "$a / $b"),
    row("fneg",         Floats,   Either, 14, Same, "-$a"),
    row("fcmp",         Floats,   Single, 14, Int,  "$a $? $b"),
    row("llvm.fmuladd", Floats,   Either, 14, Same, "$a * $b + $c"),
    row("select",       All,      Either, 14, Same, "$a $? $b ? $a : $c"),
];

#[rustfmt::skip]
const ELEMENTWISE: &[Operation] = &[
    row("llvm.fabs",         Floats, Either, 14, Same, "__builtin_elementwise_abs($a)"),
    row("llvm.ceil",         Floats, Either, 14, Same, "__builtin_elementwise_ceil($a)"),
    row("llvm.floor",        Floats, Either, 14, Same, "__builtin_elementwise_floor($a)"),
    row("llvm.trunc",        Floats, Either, 14, Same, "__builtin_elementwise_trunc($a)"),
    row("llvm.roundeven",    Floats, Either, 14, Same, "__builtin_elementwise_roundeven($a)"),
    row("llvm.maxnum",       Floats, Either, 14, Same, "__builtin_elementwise_max($a, $b)"),
    row("llvm.minnum",       Floats, Either, 14, Same, "__builtin_elementwise_min($a, $b)"),
    row("llvm.canonicalize", Floats, Either, 16, Same, "__builtin_elementwise_canonicalize($a)"),
    row("llvm.copysign",     Floats, Either, 16, Same, "__builtin_elementwise_copysign($a, $b)"),
    row("llvm.sin",          Floats, Either, 16, Same, "__builtin_elementwise_sin($a)"),
    row("llvm.cos",          Floats, Either, 16, Same, "__builtin_elementwise_cos($a)"),
    row("llvm.round",        Floats, Either, 19, Same, "__builtin_elementwise_round($a)"),
    row("llvm.rint",         Floats, Either, 19, Same, "__builtin_elementwise_rint($a)"),
    row("llvm.nearbyint",    Floats, Either, 19, Same, "__builtin_elementwise_nearbyint($a)"),
    row("llvm.sqrt",         Floats, Either, 19, Same, "__builtin_elementwise_sqrt($a)"),
    row("llvm.fma",          Floats, Either, 19, Same, "__builtin_elementwise_fma($a, $b, $c)"),
    row("llvm.pow",          Floats, Either, 19, Same, "__builtin_elementwise_pow($a, $b)"),
    row("llvm.exp",          Floats, Either, 19, Same, "__builtin_elementwise_exp($a)"),
    row("llvm.exp2",         Floats, Either, 19, Same, "__builtin_elementwise_exp2($a)"),
    row("llvm.log",          Floats, Either, 19, Same, "__builtin_elementwise_log($a)"),
    row("llvm.log2",         Floats, Either, 19, Same, "__builtin_elementwise_log2($a)"),
    row("llvm.log10",        Floats, Either, 19, Same, "__builtin_elementwise_log10($a)"),
    row("llvm.tan",          Floats, Either, 19, Same, "__builtin_elementwise_tan($a)"),
    row("llvm.asin",         Floats, Either, 19, Same, "__builtin_elementwise_asin($a)"),
    row("llvm.acos",         Floats, Either, 19, Same, "__builtin_elementwise_acos($a)"),
    row("llvm.atan",         Floats, Either, 19, Same, "__builtin_elementwise_atan($a)"),
    row("llvm.sinh",         Floats, Either, 19, Same, "__builtin_elementwise_sinh($a)"),
    row("llvm.cosh",         Floats, Either, 19, Same, "__builtin_elementwise_cosh($a)"),
    row("llvm.tanh",         Floats, Either, 19, Same, "__builtin_elementwise_tanh($a)"),
    row("llvm.atan2",        Floats, Either, 20, Same, "__builtin_elementwise_atan2($a, $b)"),
    row("llvm.maximum",      Floats, Either, 20, Same, "__builtin_elementwise_maximum($a, $b)"),
    row("llvm.minimum",      Floats, Either, 20, Same, "__builtin_elementwise_minimum($a, $b)"),
    row("llvm.exp10",        Floats, Either, 21, Same, "__builtin_elementwise_exp10($a)"),
    row("llvm.maximumnum",   Floats, Either, 22, Same, "__builtin_elementwise_maximumnum($a, $b)"),
    row("llvm.minimumnum",   Floats, Either, 22, Same, "__builtin_elementwise_minimumnum($a, $b)"),
    row("frem",              Floats, Either, 20, Same, "__builtin_elementwise_fmod($a, $b)"),
    row("llvm.ldexp",        Floats, Either, 22, Same, "__builtin_elementwise_ldexp($a, $n)"),
];

/// Functions with several results or an exponent. Back ends treat each apart, so they get a family's share.
#[rustfmt::skip]
const LIBM_PARTS: &[Operation] = &[
    row("llvm.modf",       Libm,     Single, 14, Same,    "__builtin_modf$s($a, &$x)"),
    row("llvm.frexp",      Libm,     Single, 14, Same,    "__builtin_frexp$s($a, &$z)"),
    row("llvm.frexp",      HALF,     Single, 19, Same,    "__builtin_frexpf16($a, &$z)"),
    row("llvm.ldexp",      LibmHalf, Single, 19, Same,    "__builtin_ldexp$s($a, $i)"),
    row("llvm.sincos",     Libm,     Single, 20, Nothing, "__builtin_sincos$s($a, &$x, &$y)"),
    row("llvm.sincospi",   CFloats,  Single, 21, Nothing, "__builtin_sincospi$s($a, &$x, &$y)"),
    row("llvm.powi",       CFloats,  Single, 14, Same,    "__builtin_powi$s($a, $i)"),
];

#[rustfmt::skip]
const LIBM: &[Operation] = &[
    row("llvm.pow",        LibmHalf, Single, 14, Same,    "__builtin_pow$s($a, $b)"),
    row("llvm.sqrt",       LibmHalf, Single, 14, Same,    "__builtin_sqrt$s($a)"),
    row("llvm.exp",        LibmHalf, Single, 14, Same,    "__builtin_exp$s($a)"),
    row("llvm.log",        LibmHalf, Single, 14, Same,    "__builtin_log$s($a)"),
    row("llvm.fma",        LibmHalf, Single, 14, Same,    "__builtin_fma$s($a, $b, $c)"),
    row("frem",            LibmHalf, Single, 14, Same,    "__builtin_fmod$s($a, $b)"),
    // Intel's SYCL compiler refuses this one builtin in device code.
    row("llvm.lround",     Libm,     Single, 14, Long,    "__builtin_lround$s($a)").except(Language::Sycl),
    row("llvm.llround",    Libm,     Single, 14, Long,    "__builtin_llround$s($a)"),
    row("llvm.lrint",      Libm,     Single, 14, Long,    "__builtin_lrint$s($a)"),
    row("llvm.llrint",     Libm,     Single, 14, Long,    "__builtin_llrint$s($a)"),
    row("llvm.is.fpclass", Floats,   Single, 14, Int,     "__builtin_isnormal($a)"),
    row("llvm.is.fpclass", Floats,   Single, 19, Int,     "__builtin_issignaling($a)"),
    row("isinf",           Floats,   Single, 14, Int,     "__builtin_isinf_sign($a)"),
];

#[rustfmt::skip]
const BITS: &[Operation] = &[
    row("llvm.abs",                Signed,    Either, 14, Same, "__builtin_elementwise_abs($a)"),
    row("llvm.smax",               Signed,    Either, 14, Same, "__builtin_elementwise_max($a, $b)"),
    row("llvm.smin",               Signed,    Either, 14, Same, "__builtin_elementwise_min($a, $b)"),
    row("llvm.sadd.sat",           Signed,    Either, 15, Same, "__builtin_elementwise_add_sat($a, $b)"),
    row("llvm.ssub.sat",           Signed,    Either, 15, Same, "__builtin_elementwise_sub_sat($a, $b)"),
    row("llvm.umax",               Unsigned,  Either, 14, Same, "__builtin_elementwise_max($a, $b)"),
    row("llvm.umin",               Unsigned,  Either, 14, Same, "__builtin_elementwise_min($a, $b)"),
    row("llvm.uadd.sat",           Unsigned,  Either, 15, Same, "__builtin_elementwise_add_sat($a, $b)"),
    row("llvm.usub.sat",           Unsigned,  Either, 15, Same, "__builtin_elementwise_sub_sat($a, $b)"),
    row("llvm.bitreverse",         Ints,      Either, 19, Same, "__builtin_elementwise_bitreverse($a)"),
    row("llvm.ctpop",              Ints,      Either, 20, Same, "__builtin_elementwise_popcount($a)"),
    row("llvm.fshl",               Ints,      Either, 22, Same, "__builtin_elementwise_fshl($a, $b, $c)"),
    row("llvm.fshr",               Ints,      Either, 22, Same, "__builtin_elementwise_fshr($a, $b, $c)"),
    row("llvm.ctlz",               Ints,      Either, 22, Same, "__builtin_elementwise_clzg($a, $b)"),
    row("llvm.cttz",               Ints,      Either, 22, Same, "__builtin_elementwise_ctzg($a, $b)"),
    row("llvm.ctpop",              Unsigned,  Single, 19, Int,  "__builtin_popcountg($a)"),
    row("llvm.ctlz",               Unsigned,  Single, 19, Int,  "__builtin_clzg($a, $W)"),
    row("llvm.cttz",               Unsigned,  Single, 19, Int,  "__builtin_ctzg($a, $W)"),
    row("llvm.bswap",              Registers, Single, 14, Same, "__builtin_bswap$W($a)"),
    row("llvm.bswap",              Words,     Single, 22, Same, "__builtin_bswapg($a)"),
    row("llvm.fshl",               Registers, Single, 14, Same, "__builtin_rotateleft$W($a, $b)"),
    row("llvm.sadd.with.overflow", Signed,    Single, 14, Int,  "__builtin_add_overflow($a, $b, &$x)"),
    row("llvm.ssub.with.overflow", Signed,    Single, 14, Int,  "__builtin_sub_overflow($a, $b, &$x)"),
    row("llvm.smul.with.overflow", Signed,    Single, 14, Int,  "__builtin_mul_overflow($a, $b, &$x)"),
    row("llvm.uadd.with.overflow", Unsigned,  Single, 14, Int,  "__builtin_add_overflow($a, $b, &$x)"),
    row("llvm.usub.with.overflow", Unsigned,  Single, 14, Int,  "__builtin_sub_overflow($a, $b, &$x)"),
    row("llvm.umul.with.overflow", Unsigned,  Single, 14, Int,  "__builtin_mul_overflow($a, $b, &$x)"),
];

#[rustfmt::skip]
const LANES: &[Operation] = &[
    row("extractelement",              All,      Vector, 14, Element, "$a[$k]"),
    row("extractelement dynamic",      All,      Vector, 14, Element, "$a[(unsigned)$i % $N]"),
    row("insertelement",               All,      Vector, 14, Nothing, "$x = $a; $x[$k] = $e"),
    row("insertelement dynamic",       All,      Vector, 14, Nothing, "$x = $a; $x[(unsigned)$i % $N] = $e"),
    row("shufflevector",               All,      Vector, 14, Same,    "__builtin_shufflevector($a, $b, $M)"),
    row("splat",                       All,      Vector, 14, Same,    "$a * $e"),
    row("llvm.vector.reduce.add",      Ints,     Vector, 15, Element, "__builtin_reduce_add($a)"),
    row("llvm.vector.reduce.mul",      Ints,     Vector, 15, Element, "__builtin_reduce_mul($a)"),
    row("llvm.vector.reduce.and",      Ints,     Vector, 14, Element, "__builtin_reduce_and($a)"),
    row("llvm.vector.reduce.or",       Ints,     Vector, 14, Element, "__builtin_reduce_or($a)"),
    row("llvm.vector.reduce.xor",      Ints,     Vector, 14, Element, "__builtin_reduce_xor($a)"),
    row("llvm.vector.reduce.smax",     Signed,   Vector, 14, Element, "__builtin_reduce_max($a)"),
    row("llvm.vector.reduce.umin",     Unsigned, Vector, 14, Element, "__builtin_reduce_min($a)"),
    row("llvm.vector.reduce.fmax",     Floats,   Vector, 14, Element, "__builtin_reduce_max($a)"),
    row("llvm.vector.reduce.fmin",     Floats,   Vector, 14, Element, "__builtin_reduce_min($a)"),
    row("llvm.vector.reduce.fmaximum", Floats,   Vector, 20, Element, "__builtin_reduce_maximum($a)"),
    row("llvm.vector.reduce.fminimum", Floats,   Vector, 20, Element, "__builtin_reduce_minimum($a)"),
];

#[rustfmt::skip]
const OPENCL: &[Operation] = &[
    row("modf",        Floats, Standard, 14, Same, "modf($a, &$x)"),
    row("fract",       Floats, Standard, 14, Same, "fract($a, &$x)"),
    row("sincos",      Floats, Standard, 14, Same, "sincos($a, &$x)"),
    row("frexp",       Floats, Standard, 14, Same, "frexp($a, &$z)"),
    row("remquo",      Floats, Standard, 14, Same, "remquo($a, $b, &$z)"),
    row("ldexp",       Floats, Standard, 14, Same, "ldexp($a, $i)"),
    row("pown",        Floats, Standard, 14, Same, "pown($a, $n)"),
    row("mix",         Floats, Standard, 14, Same, "mix($a, $b, $e)"),
    row("step",        Floats, Standard, 14, Same, "step($e, $a)"),
    row("clamp",       All,    Standard, 14, Same, "clamp($a, min($b, $c), max($b, $c))"),
    row("bitselect",   All,    Standard, 14, Same, "bitselect($a, $b, $c)"),
    row("mad_sat",     Ints,   Standard, 14, Same, "mad_sat($a, $b, $c)"),
    row("mul_hi",      Ints,   Standard, 14, Same, "mul_hi($a, $b)"),
    row("rotate",      Ints,   Standard, 14, Same, "rotate($a, $b)"),
    row("convert_sat", Ints,   Standard, 14, Same, "convert_$T_sat($n)"),
    row("convert_rtz", Floats, Standard, 14, Same, "convert_$T_rtz($n)"),
];

#[rustfmt::skip]
const SYCL: &[Operation] = &[
    row("sycl half",     FLOAT, Single, 14, Same, "sycl::half($a) * sycl::half($b)"),
    row("sycl bfloat16", FLOAT, Single, 14, Same, "bfloat16($a) + bfloat16($b)"),
    row("sycl vec as",   FLOAT, Single, 14, Same, "sycl::vec<float, 1>($a).as<sycl::vec<sycl::half, 2>>()[1]"),
];
