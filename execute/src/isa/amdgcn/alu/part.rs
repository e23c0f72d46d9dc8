//! Runs an instruction of either ALU. Modifiers and encodings take effect here, and nowhere else.

use warpsmith_ir::Float;

use super::lookup::Opcode;
use super::row::{In, Type, Value};
use crate::isa::amdgcn::operand::{EXEC, M0};
use crate::isa::amdgcn::wave::{DENORMAL_SHIFT, DX10_CLAMP, IEEE, Indexing, Wave, lanes_in};
use crate::isa::device::Record;
use crate::schedule::lanes::{Dpp, Routed};
use crate::value::{Number, signed, truncate};

/// Where the word of a source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Scalar(usize),
    Vector(usize),
    Constant(u64),
    Scc,
}

/// Some neighbouring bits of a register or a pair of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) shift: u32,
    pub(super) bits: u32,
}

impl Field {
    pub(super) fn low(bits: u32) -> Self {
        Self { shift: 0, bits }
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits) << self.shift
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub(super) origin: Origin,
    pub(super) field: Field,
    pub(super) is_sign_extended: bool,
    pub(super) ty: Type,
    pub(super) is_negated: bool,
    pub(super) is_absolute: bool,
}

/// What becomes of the bits of a destination that are outside its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Kept,
    Zeroed,
    /// Those above take the field's sign, and those below are zeroed.
    SignExtended,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Destination {
    /// A scalar or a vector register.
    pub(super) register: Origin,
    pub(super) ty: Type,
    pub(super) field: Field,
    pub(super) rest: Rest,
}

/// One operation of an instruction. A packed or a dual instruction has two, which read before either writes.
#[derive(Clone, Debug)]
pub(in crate::isa::amdgcn) struct Part {
    pub(super) opcode: Opcode,
    /// Whether it runs once for the wave, whatever EXEC is. Its flag and its condition are SCC then.
    pub(super) is_scalar: bool,
    pub(super) sources: Vec<Source>,
    /// The register of the mask that each lane takes its condition from.
    pub(super) condition: Option<usize>,
    pub(super) destination: Option<Destination>,
    /// The letter of its flag, and the registers of the masks that get the flag.
    pub(super) flag: Option<char>,
    pub(super) masks: Vec<usize>,
    pub(super) clamps: bool,
    /// The factor of an output modifier.
    pub(super) scale: f64,
    /// The route of the first source between lanes, and whether inactive lanes can be read.
    pub(super) dpp: Option<(Dpp, bool)>,
    /// The operands that M0 displaces, as [`Indexing::operands`] has them.
    pub(super) relative: u32,
}

/// What a part gives in each lane that it writes.
struct Outcome {
    words: [u64; 64],
    written: u64,
    flags: u64,
}

impl Part {
    pub(in crate::isa::amdgcn) fn rule(&self) -> &'static str {
        self.opcode.row.rule
    }

    fn indexing(&self, wave: &Wave) -> Indexing {
        match self.relative {
            0 if self.is_scalar => Indexing::default(),
            0 => wave.indexing,
            operands => Indexing {
                operands,
                index: wave.scalar(M0) as usize,
            },
        }
    }

    /// Whether subnormal operands, or results, of a type count as zero.
    fn flushes(&self, wave: &Wave, ty: Type, is_result: bool) -> bool {
        let bit = match ty.format() {
            Some(Float::Float) => 0,
            Some(Float::Half | Float::Double) => 2,
            _ => return false,
        };
        self.opcode.always_flushes()
            || wave.mode >> (DENORMAL_SHIFT + bit + u32::from(is_result)) & 1 == 0
    }

    fn compute(&self, wave: &Wave) -> Outcome {
        let active = if self.is_scalar { 1 } else { wave.exec() };
        let conditions = self
            .condition
            .map_or(u64::from(wave.scc), |register| wave.mask(register));
        let (indexing, mut input) = (
            self.indexing(wave),
            self.opcode.blank(wave.mode & IEEE != 0),
        );
        let mut outcome = Outcome {
            words: [0; 64],
            written: 0,
            flags: 0,
        };
        for lane in lanes_in(active) {
            let first = match self.dpp {
                Some((dpp, reads_inactive)) => {
                    dpp.route(lane, if reads_inactive { u64::MAX } else { active })
                }
                None => Routed::From(lane),
            };
            if first == Routed::Unwritten {
                continue;
            }
            for (position, source) in self.sources.iter().enumerate() {
                let word = match (position, first) {
                    (0, Routed::From(from)) => source.fetch(wave, from, indexing.offset(0)),
                    (0, _) => 0,
                    _ => source.fetch(wave, lane, indexing.offset(position)),
                };
                input.set(
                    position,
                    source.ty,
                    source.modified(word),
                    self.flushes(wave, source.ty, false),
                );
            }
            (input.lane, input.condition) = (lane, conditions >> lane & 1 == 1);
            let (word, flag) = self.result(&input, wave);
            outcome.words[lane as usize] = word;
            outcome.written |= 1 << lane;
            outcome.flags |= u64::from(flag) << lane;
        }
        outcome
    }

    fn result(&self, input: &In, wave: &Wave) -> (u64, bool) {
        let (value, own_flag) = (self.opcode.row.compute)(input);
        let Some(Destination { ty, .. }) = self.destination else {
            return (0, own_flag);
        };
        match value {
            Value::Integer(exact) => {
                let saturated = exact.clamp(ty.bounds().0, ty.bounds().1);
                let word = truncate(
                    if self.clamps { saturated } else { exact } as u128,
                    ty.bits(),
                ) as u64;
                let flag = match self.flag {
                    Some('c') => saturated != exact,
                    Some('z') => word != 0,
                    _ => own_flag,
                };
                (word, flag)
            }
            Value::Real(real) => {
                let real = match real * self.scale {
                    scaled if !self.clamps => scaled,
                    scaled if scaled.is_nan() && wave.mode & DX10_CLAMP == 0 => scaled,
                    scaled if scaled > 0.0 => scaled.min(1.0),
                    _ => 0.0,
                };
                let number = Number::from_f64(ty.format().unwrap_or(Float::Float), real);
                (
                    if self.flushes(wave, ty, true) {
                        number.flushed()
                    } else {
                        number
                    }
                    .bits as u64,
                    own_flag,
                )
            }
        }
    }

    /// Lets the record see, or replace, what the part gives in the lane that a trace follows.
    fn record(&self, outcome: &mut Outcome, focus: u32, record: &mut Record) {
        let lane = if self.is_scalar { 0 } else { focus };
        if outcome.written >> lane & 1 == 0 {
            return;
        }
        if let Some(destination) = self.destination {
            let word = &mut outcome.words[lane as usize];
            *word = record.define((*word).into(), destination.ty.bits()) as u64;
        }
        // That a result is not zero would only distract.
        if self.flag.is_some_and(|letter| letter != 'z') {
            let flag = record.define((outcome.flags >> lane).into(), 1) as u64;
            outcome.flags = outcome.flags & !(1 << lane) | flag << lane;
        }
    }

    fn commit(&self, outcome: &Outcome, wave: &mut Wave, displacement: usize) {
        if let Some(destination) = self.destination {
            lanes_in(outcome.written).for_each(|lane| {
                destination.write(wave, lane, outcome.words[lane as usize], displacement)
            });
        }
        match self.flag {
            Some(_) if self.is_scalar => wave.scc = outcome.flags == 1,
            _ => self
                .masks
                .iter()
                .for_each(|register| wave.set_mask(*register, outcome.flags)),
        }
    }

    /// A copy of `bits` from one register to another.
    pub(super) fn copy(from: Source, to: Destination, is_scalar: bool) -> Option<Self> {
        let opcode = Opcode::named(&format!("v_mov_b{}", to.ty.bits()))?;
        Some(Self {
            sources: vec![from],
            destination: Some(to),
            ..Self::bare(opcode, is_scalar)
        })
    }

    pub(super) fn bare(opcode: Opcode, is_scalar: bool) -> Self {
        Self {
            opcode,
            is_scalar,
            sources: Vec::new(),
            condition: None,
            destination: None,
            flag: None,
            masks: Vec::new(),
            clamps: false,
            scale: 1.0,
            dpp: None,
            relative: 0,
        }
    }
}

impl Source {
    /// EXEC as a source of this type.
    pub(super) fn exec(ty: Type) -> Self {
        Self {
            origin: Origin::Scalar(EXEC),
            field: Field::low(ty.bits()),
            is_sign_extended: false,
            ty,
            is_negated: false,
            is_absolute: false,
        }
    }

    fn fetch(&self, wave: &Wave, lane: u32, displacement: usize) -> u64 {
        match self.origin {
            Origin::Scalar(register) => wave.scalar_pair(register + displacement),
            Origin::Vector(register) => wave.vector_pair(register + displacement, lane),
            Origin::Constant(word) => word,
            Origin::Scc => wave.scc.into(),
        }
    }

    fn modified(&self, word: u64) -> u64 {
        let (word, sign) = (
            u128::from(word >> self.field.shift),
            1 << (self.ty.bits() - 1),
        );
        let word = if self.is_sign_extended {
            signed(word, self.field.bits) as u64
        } else {
            truncate(word, self.field.bits) as u64
        };
        let word = if self.is_absolute { word & !sign } else { word };
        if self.is_negated { word ^ sign } else { word }
    }
}

impl Destination {
    fn write(&self, wave: &mut Wave, lane: u32, word: u64, displacement: usize) {
        let Field { shift, bits } = self.field;
        let whole = u64::MAX >> if shift + bits > 32 { 0 } else { 32 };
        let (word, mask) = match self.rest {
            Rest::Kept => (word << shift, self.field.mask()),
            Rest::Zeroed => (word << shift & self.field.mask(), whole),
            Rest::SignExtended => ((signed(word.into(), bits) as u64) << shift, whole),
        };
        for (index, (word, mask)) in [(word, mask), (word >> 32, mask >> 32)]
            .into_iter()
            .enumerate()
        {
            match self.register {
                _ if mask as u32 == 0 => {}
                Origin::Vector(register) => wave.set_bits(
                    register + displacement + index,
                    lane,
                    word as u32,
                    mask as u32,
                ),
                Origin::Scalar(register) => {
                    wave.set_scalar(register + displacement + index, word as u32)
                }
                Origin::Constant(_) | Origin::Scc => {}
            }
        }
    }
}

/// Runs the one or two parts of an instruction. `focus` is the lane that a trace follows.
pub(in crate::isa::amdgcn) fn run(
    parts: &[Part],
    wave: &mut Wave,
    focus: Option<u32>,
    record: &mut Record,
) {
    let outcomes = [0, 1].map(|index| {
        let part = parts.get(index)?;
        Some((
            part,
            part.compute(wave),
            part.indexing(wave).offset(Indexing::DESTINATION),
        ))
    });
    for (part, mut outcome, displacement) in outcomes.into_iter().flatten() {
        if let Some(focus) = focus {
            part.record(&mut outcome, focus, record);
        }
        part.commit(&outcome, wave, displacement);
    }
}
