//! Runs memory instructions.

use std::cmp::Ordering;

use super::access::{Access, Action, Addressing, Class, Update};
use super::counters::{Counter, Counters, Delivery};
use super::cpu::Cpu;
use super::operand::{M0, Operand};
use super::wave::{Wave, lanes_in};
use crate::isa::device::Device;
use crate::layout::Space;
use crate::memory::{Address, Memory};
use crate::stop::{Stop, not_modelled};
use crate::value::{NEAREST, Number, signed, truncate};

/// The scratch memory of one lane.
const SCRATCH_SIZE: usize = 1 << 20;
/// The bit in the last word of a buffer descriptor that gives each lane memory of its own.
pub(super) const ADDS_LANE: u32 = 1 << 23;

/// Makes scratch addresses mean those of a lane.
pub(super) fn enter_lane(wave: &Wave, lane: u32, device: &mut Device) -> Result<(), Stop> {
    device.enter(wave.position_of(lane));
    if device.memory.stack_height() == 0 {
        device.memory.push(SCRATCH_SIZE)?;
    }
    Ok(())
}

fn scalar_value(wave: &Wave, operand: Operand) -> i64 {
    match operand.scalar() {
        Some(register) => wave.scalar(register).into(),
        None => operand.constant_bits(32, None).unwrap_or(0) as i64,
    }
}

impl Access {
    /// A lane's address, and how many bytes from there are within its buffer.
    fn address(&self, wave: &Wave, lane: u32, extra: i64) -> Result<(Address, usize), Stop> {
        let word = |register: Option<usize>| {
            register.map_or(0, |register| wave.vector(register)[lane as usize])
        };
        let offset = self.offset + extra;
        let wide = |space, base: u64| Address::new(space, base.wrapping_add_signed(offset).into());
        let narrow =
            |space, base: u32| Address::new(space, base.wrapping_add(offset as u32).into());
        let address = match self.addressing {
            Addressing::Scalar { base, offset } => {
                let address = wide(
                    Space::Global,
                    wave.scalar_pair(base)
                        .wrapping_add_signed(scalar_value(wave, offset)),
                );
                // The scalar unit ignores the bits of an address that would make it misaligned.
                Address {
                    bits: address.bits & !(self.size.min(4) as u64 - 1),
                    ..address
                }
            }
            Addressing::Flat(vector) => wide(Space::Generic, wave.vector_pair(vector, lane)),
            Addressing::Global { vector, base: None } => {
                wide(Space::Global, wave.vector_pair(vector, lane))
            }
            Addressing::Global {
                vector,
                base: Some(base),
            } => wide(
                Space::Global,
                wave.scalar_pair(base)
                    .wrapping_add(word(Some(vector)).into()),
            ),
            Addressing::Scratch { vector, scalar } => narrow(
                Space::Local,
                word(vector).wrapping_add(scalar.map_or(0, |register| wave.scalar(register))),
            ),
            Addressing::Lds(vector) => narrow(Space::Shared, word(Some(vector))),
            Addressing::Buffer {
                descriptor,
                scalar,
                vector,
            } => {
                let first_words = wave.scalar_pair(descriptor);
                let base =
                    (first_words & ((1 << 48) - 1)) + u64::from(scalar_value(wave, scalar) as u32);
                if wave.scalar(descriptor + 3) & ADDS_LANE != 0 {
                    // The scalar part counts the bytes of the whole wave, whose lanes are interleaved.
                    let own = (base / u64::from(wave.size())) as u32;
                    return Ok((
                        narrow(Space::Local, own.wrapping_add(word(vector))),
                        usize::MAX,
                    ));
                }
                if first_words >> 48 != 0 {
                    return not_modelled("a buffer with a stride");
                }
                let within = word(vector).wrapping_add(offset as u32);
                let room = wave.scalar(descriptor + 2).saturating_sub(within);
                return Ok((
                    Address::new(Space::Global, (base + u64::from(within)).into()),
                    room as usize,
                ));
            }
        };
        Ok((address, usize::MAX))
    }

    /// A piece as words. What lies beyond a buffer's end reads as zero.
    fn load(
        &self,
        memory: &Memory,
        (address, room): (Address, usize),
    ) -> Result<impl Iterator<Item = u32> + use<>, Stop> {
        let mut bytes = [0; 64];
        let inside = self.inside(room);
        if inside > 0 {
            memory.read_bytes(address, &mut bytes[..inside])?;
        }
        let word = move |index: usize| {
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| bytes[4 * index + byte]))
        };
        Ok((0..self.size.div_ceil(4)).map(word))
    }

    /// How many bytes of a piece are accessed. A buffer's end is checked word by word.
    fn inside(&self, room: usize) -> usize {
        if room >= self.size {
            self.size
        } else {
            room / 4 * 4
        }
    }

    pub(super) fn run(
        &self,
        wave: &mut Wave,
        counters: &mut Counters,
        cpu: Cpu,
        device: &mut Device,
    ) -> Result<(), Stop> {
        let (is_scalar, focus) = (
            matches!(self.addressing, Addressing::Scalar { .. }),
            wave.focus(device),
        );
        let (mut deliveries, mut only_lds, mut stored) = (Vec::new(), true, None);
        for lane in lanes_in(if is_scalar {
            1 << focus.unwrap_or(0)
        } else {
            wave.exec()
        }) {
            let space = device.memory.resolve(self.address(wave, lane, 0)?.0).space;
            only_lds &= space == Space::Shared;
            match space {
                Space::Local => enter_lane(wave, lane, device)?,
                _ => device.enter(wave.position_of(lane)),
            }
            self.run_lane(wave, lane, device, &mut deliveries)?;
            let own = device.note_store();
            if focus == Some(lane) {
                stored = own;
            }
        }
        let delivers = !matches!(
            self.action,
            Action::Store { .. } | Action::Atomic { result: None, .. }
        );
        // From gfx10 on, stores have a counter of their own, on which no value depends.
        let counts_as_vector = delivers || cpu.generation == 9;
        let (carrier, other) = match self.addressing {
            Addressing::Scalar { .. } if cpu.generation >= 12 => (Some(Counter::Scalar), None),
            Addressing::Scalar { .. } | Addressing::Lds(_) => (Some(Counter::Lds), None),
            // A flat instruction counts twice, and its words come by the way that its addresses take.
            Addressing::Flat(_) if only_lds => (
                Some(Counter::Lds),
                counts_as_vector.then_some(Counter::Vector),
            ),
            Addressing::Flat(_) => (
                counts_as_vector.then_some(Counter::Vector),
                Some(Counter::Lds),
            ),
            _ => (counts_as_vector.then_some(Counter::Vector), None),
        };
        for (counter, deliveries) in [(carrier, deliveries), (other, Vec::new())] {
            counter
                .map(|counter| counters.issue(counter, deliveries, wave, &mut device.memory))
                .transpose()?;
        }
        device.memory.last_store = stored;
        Ok(())
    }

    fn run_lane(
        &self,
        wave: &Wave,
        lane: u32,
        device: &mut Device,
        deliveries: &mut Vec<Delivery>,
    ) -> Result<(), Stop> {
        let Device { memory, record } = device;
        let mut deliver = |register, word: u32, half: Option<u32>| {
            let word = record.define(word.into(), if half.is_some() { 16 } else { 32 }) as u32;
            deliveries.push(match (self.addressing, half) {
                (Addressing::Scalar { .. }, _) => Delivery::Scalar { register, word },
                (_, Some(half)) => Delivery::Vector {
                    register,
                    lane,
                    word: word << (16 * half),
                    mask: 0xffff << (16 * half),
                },
                (_, None) => Delivery::Vector {
                    register,
                    lane,
                    word,
                    mask: u32::MAX,
                },
            });
        };
        match self.action {
            Action::Load {
                ref pieces,
                is_signed,
                half,
            } => {
                for &(first, extra) in pieces {
                    for (register, word) in
                        (first..).zip(self.load(memory, self.address(wave, lane, extra)?)?)
                    {
                        deliver(
                            register,
                            if is_signed {
                                signed(word.into(), 8 * self.size as u32) as u32
                            } else {
                                word
                            },
                            half,
                        );
                    }
                }
            }
            Action::Store { ref pieces, shift } => {
                for &(first, extra) in pieces {
                    let (address, room) = self.address(wave, lane, extra)?;
                    let words =
                        (first..).map(|register| wave.vector(register)[lane as usize] >> shift);
                    let bytes: Vec<u8> = words
                        .flat_map(u32::to_le_bytes)
                        .take(self.inside(room))
                        .collect();
                    if !bytes.is_empty() {
                        memory.write_bytes(address, &bytes)?;
                    }
                }
            }
            Action::Atomic {
                update,
                class,
                data,
                compared,
                result,
            } => {
                let (address, room) = self.address(wave, lane, 0)?;
                if !address.bits.is_multiple_of(self.size as u64) {
                    return Err(Stop::Fault("a misaligned atomic"));
                }
                let (bits, mut old) = (8 * self.size as u32, 0);
                if room >= self.size {
                    let operand =
                        |register| truncate(wave.vector_pair(register, lane).into(), bits);
                    old = memory.read(address, self.size)?;
                    let new = update.apply(class, bits, old, operand(data), compared.map(operand));
                    memory.write_atomically(address, self.size, new)?;
                }
                for (register, index) in result
                    .into_iter()
                    .flat_map(|first| first..)
                    .zip(0..self.size / 4)
                {
                    deliver(register, (old >> (32 * index)) as u32, None);
                }
            }
            Action::LoadToLds => {
                // Each lane has a slot of one word, or of four.
                let slot = wave.scalar(M0) as usize + lane as usize * self.size.next_power_of_two();
                let start = Address::new(
                    Space::Shared,
                    (slot as u32).wrapping_add(self.offset as u32).into(),
                );
                let words = self.load(memory, self.address(wave, lane, 0)?)?;
                deliveries.extend(words.enumerate().map(|(index, word)| Delivery::Lds {
                    address: start.plus(4 * index),
                    word,
                }));
            }
        }
        Ok(())
    }
}

impl Update {
    fn apply(self, class: Class, bits: u32, old: u128, data: u128, compared: Option<u128>) -> u128 {
        let wanted = if self == Self::Min {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        if let Class::Float(format) = class {
            let element = |shift: u32| {
                let [a, b] = [old, data]
                    .map(|word| Number::new(format, truncate(word >> shift, format.bits())));
                let result = if self == Self::Add {
                    a.add(b, NEAREST).value
                } else {
                    a.extreme(b, wanted)
                };
                result.bits << shift
            };
            return (0..bits).step_by(format.bits() as usize).map(element).sum();
        }
        let order = if class == Class::Signed {
            signed(data, bits).cmp(&signed(old, bits))
        } else {
            data.cmp(&old)
        };
        match self {
            Self::CompareSwap if compared != Some(old) => old,
            Self::Swap | Self::CompareSwap => data,
            Self::Add => old + data,
            Self::Sub => old.wrapping_sub(data),
            Self::Min | Self::Max if order == wanted => data,
            Self::Min | Self::Max => old,
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::Increment if old >= data => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > data => data,
            Self::Decrement => old - 1,
            Self::ClampedSub => old.saturating_sub(data),
            Self::ConditionalSub => old.checked_sub(data).unwrap_or(old),
        }
    }
}
