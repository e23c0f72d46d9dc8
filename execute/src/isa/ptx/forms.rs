//! The forms of instructions that have a model.
//!
//! PTX keeps giving old opcodes new meanings through another modifier, type or operand, as in `add.f32.f16`. So an
//! instruction is run only if a row here has its whole mnemonic and each of its operands.

use std::sync::LazyLock;

use itertools::{Either, Itertools};
use regex::RegexSet;
use smol_str::SmolStr;

use super::instruction::{Class, Instruction, Operand, Type};
use crate::stop::{NotModelled, not_modelled};

/// Parts that several mnemonics have.
#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    ("INTEGER", "[su](16|32|64)"),
    ("CONVERTED", "[su](8|16|32|64)"),
    ("BITS", "b(16|32|64)"),
    ("FLOAT", "(b?f16|f32|f64)"),
    ("HALVES", "b?f16(x2)?"),
    ("STORED", "([bsu](8|16|32|64)|b128|f32|f64)"),
    // Orderings, scopes and caches change nothing, since the interpreter runs one access at a time.
    ("ORDER", "(.(volatile|weak|relaxed|acquire|release|acq_rel|sc|cta|cluster|gpu|sys))*"),
    ("CACHE", "(.(ca|cg|cs|lu|cv|wb|wt|L1::(evict_[a-z]+|no_allocate)|L2::[0-9]+B))*"),
    ("SPACE", "(.(param(::(entry|func))?|global|local|shared(::cta)?|const))?"),
];

/// A regular expression for the mnemonic, in which a dot is just a dot, and a letter for each operand:
///
/// | Letter | Operand |
/// |---|---|
/// | `t`, `w` | A value of the instruction's type; of twice its width. |
/// | `n`, `p`, `q` | A value of 32 bits; a predicate; two of them, as in `p\|q`. |
/// | `r` | A `t`, perhaps with a predicate, as in `d\|p`. |
/// | `d`, `s` | What `cvt` gives and takes. An integer may be in a wider register. |
/// | `v` | What is loaded or stored: a `d`, or as many of them as `.v2` and its kin say. |
/// | `m` | What is moved: a `t`, an address, or equal parts in braces. |
/// | `a` | An address. |
/// | `l`, `c` | A label or a function; the results or the arguments of a call. |
#[rustfmt::skip]
const FORMS: &[(&str, &str)] = &[
    ("(add|sub|div|rem|min|max|mul.(lo|hi)).INTEGER", "ttt"),
    ("(add|min|max).[su]16x2", "ttt"),
    ("(min|max).(relu.(s16x2|s32)|(s16x2|s32).relu)", "ttt"),
    ("((add|sub).cc|(addc|subc)(.cc)?).[su](32|64)", "ttt"),
    ("mul24.lo.[su]32", "ttt"),
    ("mul.wide.[su](16|32)", "wtt"),
    ("mad.(lo|hi).INTEGER", "tttt"),
    ("mad.wide.[su](16|32)", "wttw"),
    ("(abs|neg).s(16|32|64)", "tt"),

    ("(and|or|xor).(pred|BITS)", "ttt"),
    ("lop3.b32", "ttttt"),
    ("not.(pred|BITS)", "tt"),
    ("shl.BITS|shr.(BITS|INTEGER)", "ttn"),
    ("shf.[lr].(wrap|clamp).b32", "tttn"),
    ("szext.(wrap|clamp).[su]32", "ttn"),
    ("bfe.[su](32|64)", "ttnn"),
    ("bfi.b(32|64)", "tttnn"),
    ("prmt.b32", "tttt"),
    ("(popc|clz).b(32|64)", "nt"),
    ("brev.b(32|64)", "tt"),

    ("(add|sub|mul)(.r[nzmp])?((.ftz)?(.sat)?.f32|(.ftz)?.f32x2|.f64)", "ttt"),
    ("(add|sub|mul)(.rn)?((.ftz)?(.sat)?.f16|.bf16)(x2)?", "ttt"),
    ("(fma|mad).r[nzmp]((.ftz)?(.sat)?.f32|.f64)|fma.r[nzmp](.ftz)?.f32x2", "tttt"),
    ("fma.rn((.ftz)?(.sat|.relu)?.f16|(.relu)?.bf16)(x2)?", "tttt"),
    ("div.r[nzmp]((.ftz)?.f32|.f64)|copysign.f(32|64)", "ttt"),
    ("(rcp.r[nzmp]|sqrt.rn)((.ftz)?.f32|.f64)", "tt"),
    ("div.(approx|full)(.ftz)?.f32", "ttt"),
    ("(rcp|sqrt|rsqrt|ex2|lg2|sin|cos|tanh).approx(.ftz)?.f32|(rcp|rsqrt).approx(.ftz)?.f64", "tt"),
    ("(ex2|tanh).approx(.ftz)?.HALVES", "tt"),
    ("(abs|neg)(.ftz)?.(HALVES|f32|f64)", "tt"),
    ("(min|max)((.ftz)?(.NaN)?.(HALVES|f32)|.f64)", "ttt"),
    ("(min|max)(.ftz)?(.NaN)?.f32", "tttt"),

    ("setp.((eq|ne).BITS|(eq|ne|lt|le|gt|ge).INTEGER|(lo|ls|hi|hs).u(16|32|64))", "ptt"),
    ("setp.((eq|ne|lt|le|gt|ge)u?|num|nan)(.ftz)?.FLOAT", "ptt"),
    ("setp.((eq|ne|lt|le|gt|ge)u?|num|nan)(.ftz)?.b?f16x2", "qtt"),
    ("testp.(finite|infinite|number|notanumber).f(32|64)", "pt"),
    ("selp.(BITS|INTEGER|f32|f64)", "tttp"),

    ("mov.(pred|BITS|b128|INTEGER|f32|f64)", "mm"),
    ("cvta(.to)?SPACE.u(32|64)", "tm"),
    ("cvt(.sat)?.CONVERTED.CONVERTED", "ds"),
    ("cvt.r[nzmp](.ftz)?.FLOAT.CONVERTED", "ds"),
    ("cvt.r[nzmp]i(.ftz)?(.sat)?.CONVERTED.FLOAT", "ds"),
    ("cvt(.r[nzmp]i?)?(.ftz)?(.sat)?.FLOAT.FLOAT", "ds"),
    ("cvt.r[nz].b?f16x2.f32", "dss"),

    ("ldu?ORDERSPACECACHE(.nc)?CACHE(.v[248])?.STORED", "va"),
    ("stORDERSPACECACHE(.v[248])?.STORED", "av"),
    ("atomORDERSPACEORDER.((and|or|xor).b(32|64)|exch.b(32|64|128)|(add|min|max).[su](32|64)|(inc|dec).u32)", "tat"),
    ("atomORDERSPACEORDER.add.(f32|f64|noftz.HALVES)", "tat"),
    ("redORDERSPACEORDER.((and|or|xor).b(32|64)|(add|min|max).[su](32|64)|(inc|dec).u32|add.(f32|f64|noftz.HALVES))", "at"),
    ("atomORDERSPACEORDER.cas.(BITS|b128)", "tatt"),
    ("cp.async.c[ag].shared(::cta)?.globalCACHE", "aan"),
    ("cp.async.c[ag].shared(::cta)?.globalCACHE", "aann"),
    ("cp.async.(commit_group|wait_all)", ""),
    ("cp.async.wait_group", "n"),

    ("bra(.uni)?", "l"),
    ("brx.idx(.uni)?", "nl"),
    ("call(.uni)?", "lc"),
    ("call(.uni)?", "clc"),
    ("ret(.uni)?|exit|trap|membar.(cta|gl|sys)|fenceORDER", ""),
    ("bar(.cta|.warp)?.sync|barrier(.cta)?.sync(.aligned)?", "n"),
    ("bar(rier)?(.cta)?.red.(popc(.aligned)?.u32|(and|or)(.aligned)?.pred)", "tnp"),
    ("shfl.sync.(up|down|bfly|idx).b32", "rtnnn"),
    ("vote.sync.((all|any|uni).pred|ballot.b32)", "tpn"),
    ("match.any.sync.b(32|64)", "ntn"),
    ("redux.sync.((add|min|max).[su]32|(and|or|xor).b32)", "ttn"),
];

static MNEMONICS: LazyLock<RegexSet> = LazyLock::new(|| {
    let expanded = FORMS.iter().map(|(mnemonic, _)| {
        let whole = format!("^({mnemonic})$");
        let filled = PARTS
            .iter()
            .fold(whole, |text, (name, part)| text.replace(name, part));
        filled.replace('.', r"\.")
    });
    RegexSet::new(expanded).expect("the table of forms is valid")
});

impl Instruction {
    /// An instruction such as `cvt.rn.f32.s32`, if that has a model with these operands.
    pub(super) fn decode(mnemonic: &str, operands: Vec<Operand>) -> Result<Self, NotModelled> {
        let mut parts = mnemonic.split('.');
        let rows = MNEMONICS.matches(mnemonic);
        let (Some(Ok(opcode)), true) = (parts.next().map(str::parse), rows.matched_any()) else {
            return not_modelled(format!("PTX's `{mnemonic}`"));
        };
        let (types, modifiers) = parts.partition_map(|part| match Type::parse(part) {
            Some(ty) => Either::Left(ty),
            // A qualifier, as in `shared::cta`, only spells out the default.
            None => Either::Right(SmolStr::new(part.split("::").next().unwrap_or(part))),
        });
        let instruction = Self {
            opcode,
            modifiers,
            types,
            operands,
        };
        if rows
            .iter()
            .any(|row| instruction.has_operands(FORMS[row].1))
        {
            Ok(instruction)
        } else {
            not_modelled(format!("PTX's `{mnemonic}` with these operands"))
        }
    }

    /// Whether its operands are as the letters of a form say.
    fn has_operands(&self, letters: &str) -> bool {
        let mut pairs = self.operands.iter().zip(letters.chars());
        self.operands.len() == letters.len()
            && pairs.all(|(operand, letter)| self.fits(operand, letter))
    }

    fn fits(&self, operand: &Operand, letter: char) -> bool {
        let ty = self.types.first().copied().unwrap_or(Type::U32);
        let elements = [("v2", 2), ("v4", 4), ("v8", 8)]
            .into_iter()
            .find_map(|(modifier, elements)| self.has(modifier).then_some(elements));
        let are_all = |parts: &[Operand], fits: &dyn Fn(&Operand) -> bool| {
            let mut used = parts.iter().filter(|part| !matches!(part, Operand::Sink));
            used.all(fits)
        };
        match (letter, operand) {
            ('r', Operand::List(parts)) => {
                matches!(&parts[..], [value, predicate] if value.is_exactly(ty) && predicate.is_exactly(Type::PREDICATE))
            }
            ('t' | 'r', _) => operand.is_exactly(ty),
            ('w', _) => operand.is_exactly(Type::unsigned(2 * ty.bits)),
            ('n', _) => operand.is_exactly(Type::U32),
            ('p', _) => operand.is_exactly(Type::PREDICATE),
            ('q', Operand::List(parts)) => {
                parts.len() == 2 && are_all(parts, &|part| part.is_exactly(Type::PREDICATE))
            }
            ('s', _) => self.types.get(1).is_some_and(|from| operand.holds(*from)),
            ('v', Operand::List(parts)) => {
                parts.len() == elements.unwrap_or(1) && are_all(parts, &|part| part.holds(ty))
            }
            ('d' | 'v', _) => elements.is_none() && operand.holds(ty),
            ('m', Operand::List(parts)) if ty.bits >= 16 && matches!(parts.len(), 2 | 4) => {
                let part_type = Type::unsigned(ty.bits / parts.len() as u32);
                are_all(parts, &|part| part.is_exactly(part_type))
            }
            ('m', Operand::Variable(_) | Operand::Shared(_) | Operand::Name(_)) => true,
            ('m', Operand::Offset(base, _)) => {
                matches!(
                    **base,
                    Operand::Variable(_) | Operand::Shared(_) | Operand::Name(_)
                )
            }
            ('m', _) => operand.is_exactly(ty),
            ('a', Operand::Offset(base, _)) => self.fits(base, letter),
            ('a', Operand::Register(register)) => matches!(register.bits, 32 | 64),
            ('a', Operand::Variable(_) | Operand::Shared(_) | Operand::Name(_)) => true,
            ('l', Operand::Name(_)) | ('c', Operand::List(_)) => true,
            _ => false,
        }
    }
}

impl Operand {
    /// Whether it is a register as wide as `ty`, or a literal that needs no conversion.
    fn is_exactly(&self, ty: Type) -> bool {
        match self {
            Self::Register(register) => register.bits == ty.width(),
            Self::Position(..) => matches!(ty.width(), 16 | 32),
            Self::Integer(truth) if ty == Type::PREDICATE => matches!(*truth, 0 | 1 | u128::MAX),
            Self::Integer(_) | Self::Float(_) => self.literal_bits(ty).is_ok(),
            _ => false,
        }
    }

    /// The same, or a wider register if `ty` is no float.
    fn holds(&self, ty: Type) -> bool {
        match (self, ty.class) {
            (Self::Register(register), Class::Signed | Class::Unsigned) => register.bits >= ty.bits,
            _ => self.is_exactly(ty),
        }
    }
}
