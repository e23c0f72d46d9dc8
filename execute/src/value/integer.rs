//! Integers of any width, as bit patterns and as the numbers that they stand for.

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{One, ToPrimitive};

/// How the top bit of a pattern counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signedness {
    Signed,
    Unsigned,
}

impl Signedness {
    /// The number that `width` bits stand for.
    pub(crate) fn read(self, bits: &BigUint, width: u32) -> BigInt {
        let value = BigInt::from(bits.clone());
        if self == Self::Signed && bits.bit(u64::from(width) - 1) {
            value - (BigInt::one() << width)
        } else {
            value
        }
    }

    /// The least and the greatest number that `width` bits can stand for.
    pub(crate) fn bounds(self, width: u32) -> (BigInt, BigInt) {
        match self {
            Self::Signed => (-(BigInt::one() << (width - 1)), ones(width - 1).into()),
            Self::Unsigned => (BigInt::ZERO, ones(width).into()),
        }
    }

    pub(crate) fn fits(self, value: &BigInt, width: u32) -> bool {
        let width = u64::from(width);
        match (self, value.sign()) {
            (Self::Unsigned, sign) => sign != Sign::Minus && value.bits() <= width,
            (Self::Signed, Sign::Minus) => (!value).bits() < width,
            (Self::Signed, _) => value.bits() < width,
        }
    }

    pub(crate) fn saturate(self, value: BigInt, width: u32) -> BigInt {
        let (low, high) = self.bounds(width);
        value.clamp(low, high)
    }
}

/// A pattern of `width` ones.
pub(crate) fn ones(width: u32) -> BigUint {
    (BigUint::one() << width) - 1u8
}

/// The low `width` bits of a number in two's complement.
pub(crate) fn wrap(value: BigInt, width: u32) -> BigUint {
    let wrapped = if Signedness::Unsigned.fits(&value, width) {
        value
    } else {
        value & BigInt::from(ones(width))
    };
    wrapped.into_parts().1
}

/// The low 128 bits of a pattern.
pub(crate) fn low_bits(bits: &BigUint) -> u128 {
    bits.to_u128()
        .unwrap_or_else(|| low_bits(&(bits & ones(128))))
}

/// A pattern as `size` little-endian bytes.
pub(crate) fn to_bytes(bits: &BigUint, size: usize) -> Vec<u8> {
    let mut bytes = bits.to_bytes_le();
    bytes.resize(size, 0);
    bytes
}
