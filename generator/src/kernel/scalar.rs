//! The scalar types of the source languages.

use std::fmt;

use warpsmith_ir::{Float, Language, Type};

/// A scalar type in source. Which of them a compiler takes depends on its version and the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `int`.
    I32,
    /// `unsigned`.
    U32,
    /// `signed char`.
    I8,
    /// `unsigned char`.
    U8,
    /// `short`.
    I16,
    /// `unsigned short`.
    U16,
    /// `long`.
    I64,
    /// `unsigned long`.
    U64,
    /// `__int128`.
    I128,
    /// `unsigned __int128`.
    U128,
    /// `unsigned _BitInt(4)`.
    U4,
    /// `_BitInt(24)`.
    I24,
    /// `unsigned _BitInt(48)`.
    U48,
    /// `_BitInt(65)`.
    I65,
    /// `unsigned _BitInt(100)`.
    U100,
    /// `_Float16`, or OpenCL's `half`.
    Half,
    /// `__bf16`.
    Bfloat,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// `long double`: binary128 in OpenCL, and a `double` in the other languages.
    LongDouble,
    /// `__float128`.
    Float128,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Real(Float),
}

/// A short name, the class, the width, the C++ spelling, OpenCL's own name, and more words for `--focus`.
struct Row(
    &'static str,
    Class,
    u32,
    &'static str,
    Option<&'static str>,
    &'static [&'static str],
);

impl Scalar {
    /// Every scalar type.
    #[rustfmt::skip]
    pub const ALL: &[Self] = &[
        Self::I32, Self::U32, Self::I8, Self::U8, Self::I16, Self::U16, Self::I64, Self::U64, Self::I128,
        Self::U128, Self::U4, Self::I24, Self::U48, Self::I65, Self::U100, Self::Half, Self::Bfloat,
        Self::Float, Self::Double, Self::LongDouble, Self::Float128,
    ];

    #[rustfmt::skip]
    const fn row(self) -> Row {
        use Class::{Real, Signed, Unsigned};
        match self {
            Self::I8         => Row("i8",   Signed,   8,   "signed char",           Some("char"),   &[]),
            Self::U8         => Row("u8",   Unsigned, 8,   "unsigned char",         Some("uchar"),  &["i8"]),
            Self::I16        => Row("i16",  Signed,   16,  "short",                 Some("short"),  &[]),
            Self::U16        => Row("u16",  Unsigned, 16,  "unsigned short",        Some("ushort"), &["i16"]),
            Self::I32        => Row("i32",  Signed,   32,  "int",                   Some("int"),    &[]),
            Self::U32        => Row("u32",  Unsigned, 32,  "unsigned",              Some("uint"),   &["i32"]),
            Self::I64        => Row("i64",  Signed,   64,  "long",                  Some("long"),   &[]),
            Self::U64        => Row("u64",  Unsigned, 64,  "unsigned long",         Some("ulong"),  &["i64"]),
            Self::I128       => Row("i128", Signed,   128, "__int128",              None, &[]),
            Self::U128       => Row("u128", Unsigned, 128, "unsigned __int128",     None, &["i128"]),
            Self::U4         => Row("u4",   Unsigned, 4,   "unsigned _BitInt(4)",   None, &["odd-int"]),
            Self::I24        => Row("i24",  Signed,   24,  "_BitInt(24)",           None, &["odd-int"]),
            Self::U48        => Row("u48",  Unsigned, 48,  "unsigned _BitInt(48)",  None, &["odd-int"]),
            Self::I65        => Row("i65",  Signed,   65,  "_BitInt(65)",           None, &["wide-int"]),
            Self::U100       => Row("u100", Unsigned, 100, "unsigned _BitInt(100)", None, &["wide-int"]),
            Self::Half       => Row("f16",  Real(Float::Half),   16,  "_Float16",    Some("half"),   &["fp16"]),
            Self::Bfloat     => Row("bf16", Real(Float::Bfloat), 16,  "__bf16",      None, &["bfloat", "bfloat16"]),
            Self::Float      => Row("f32",  Real(Float::Float),  32,  "float",       Some("float"),  &["fp32"]),
            Self::Double     => Row("f64",  Real(Float::Double), 64,  "double",      Some("double"), &["fp64"]),
            Self::LongDouble => Row("ld",   Real(Float::Fp128),  128, "long double", None, &["long-double"]),
            Self::Float128   => Row("f128", Real(Float::Fp128),  128, "__float128",  None, &["fp128"]),
        }
    }

    /// A name that fits into an identifier.
    pub(super) fn short_name(self) -> &'static str {
        self.row().0
    }

    pub(super) fn bits(self) -> u32 {
        self.row().2
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.row().1, Class::Real(_))
    }

    pub(super) fn is_signed(self) -> bool {
        self.row().1 == Class::Signed
    }

    /// Whether OpenCL and SYCL define the type, rather than clang.
    pub(super) fn is_standard(self) -> bool {
        self.row().4.is_some()
    }

    /// Whether a value fills its storage exactly, as lanes, punning and atomics require.
    pub(super) fn is_dense(self, language: Language) -> bool {
        match self {
            Self::U4 | Self::I24 | Self::U48 | Self::I65 | Self::U100 => false,
            Self::LongDouble => language == Language::OpenCl,
            _ => true,
        }
    }

    pub(super) fn spelling(self, language: Language) -> &'static str {
        let Row(_, _, _, cpp, opencl, _) = self.row();
        match (language, opencl) {
            (Language::OpenCl, Some(opencl)) => opencl,
            _ => cpp,
        }
    }

    /// What ends the name of a libm builtin for this type.
    pub(super) fn libm_suffix(self) -> &'static str {
        match self {
            Self::Half => "f16",
            Self::Float => "f",
            Self::LongDouble => "l",
            Self::Float128 => "f128",
            _ => "",
        }
    }

    pub(super) fn ir(self, language: Language) -> Type {
        match self.row().1 {
            _ if self == Self::LongDouble && language != Language::OpenCl => {
                Type::Float(Float::Double)
            }
            Class::Real(format) => Type::Float(format),
            Class::Signed | Class::Unsigned => Type::Int(self.bits()),
        }
    }

    /// Whether a user may mean this type by `word`.
    pub(super) fn answers_to(self, word: &str, language: Language) -> bool {
        let Row(name, _, _, cpp, opencl, words) = self.row();
        [name, cpp]
            .iter()
            .chain(&opencl)
            .chain(words)
            .any(|known| known.eq_ignore_ascii_case(word))
            || self.ir(language).to_string() == word
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row().3)
    }
}
