//! The parts of a launch that a user gives. The rest is chosen as usual.

use std::io::Read;
use std::sync::Arc;

use itertools::Itertools;
use num_bigint::{BigInt, BigUint};
use num_traits::Num;
use serde::{Deserialize, Serialize};
use warpsmith_ir::Function;

use super::npy::Array;
use crate::interface::Parameter;
use crate::layout::{DYNAMIC_SHARED_BYTES, Scalar};
use crate::stop::Stop;
use crate::value::{Number, Signedness, wrap};

const MOST_THREADS_IN_A_BLOCK: u128 = 1024;
const MOST_THREADS: u128 = 1 << 16;
const LARGEST_FILE: u64 = 16 << 20;

/// What a user says about how to launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GivenLaunch {
    /// The only function to run, by its name in the source or in the IR.
    pub kernel: Option<String>,
    /// The threads of a block along x, y and z.
    pub threads: Option<[u32; 3]>,
    /// The blocks of the grid along x, y and z.
    pub blocks: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory.
    pub shared: Option<u32>,
    /// Values for parameters, each by its name or by its position from 0.
    pub arguments: Vec<(String, GivenValue)>,
}

/// An argument that a user gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum GivenValue {
    /// A literal, whose type is the parameter's.
    Number(String),
    /// The buffer that a pointer leads to.
    Array(Arc<Array>),
}

/// A [`GivenValue`] that suits its parameter.
#[derive(Clone, Debug)]
pub(crate) enum Fixed {
    Bits(BigUint),
    Array(Arc<Array>),
}

impl GivenValue {
    /// The array in a file of NumPy's.
    pub fn from_npy(file: impl Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let read = file.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
        if read.map_err(|error| error.to_string())? as u64 > LARGEST_FILE {
            return Err(format!(
                "it has more than {} MiB; give a smaller launch",
                LARGEST_FILE >> 20
            ));
        }
        Ok(Self::Array(Array::read(&bytes)?.into()))
    }

    fn for_parameter(&self, parameter: &Parameter) -> Result<Fixed, String> {
        let ty = &parameter.ty;
        let bits = match (self, &parameter.scalars[..]) {
            (Self::Array(array), [Scalar::Pointer { .. }]) => {
                return Ok(Fixed::Array(Arc::clone(array)));
            }
            (Self::Number(_), [Scalar::Pointer { .. }]) => {
                return Err("it is a pointer, so give a .npy file".to_owned());
            }
            (Self::Array(_), [_]) => return Err(format!("its type is {ty}, so give a number")),
            (Self::Number(text), &[Scalar::Float(format)]) => {
                Number::parse(format, text).map(|number| number.bits.into())
            }
            (Self::Number(text), &[Scalar::Int(bits)]) => {
                let number = match text.strip_prefix("0x") {
                    Some(digits) => BigInt::from_str_radix(digits, 16),
                    None => text.parse(),
                };
                let fits = |number: &BigInt| {
                    Signedness::Signed.fits(number, bits) || Signedness::Unsigned.fits(number, bits)
                };
                number.ok().filter(fits).map(|number| wrap(number, bits))
            }
            _ => {
                return Err(format!(
                    "a value of type {ty} cannot be given; leave it out"
                ));
            }
        };
        bits.map(Fixed::Bits)
            .ok_or_else(|| format!("give a number that fits {ty}"))
    }
}

impl GivenLaunch {
    /// Says which limit it is past, if any.
    pub fn check_limits(&self) -> Result<(), String> {
        let count = |sizes: Option<[u32; 3]>| {
            sizes.map_or(1, |sizes| sizes.map(u128::from).iter().product())
        };
        let threads = count(self.threads);
        // A block that is not given has at least a warp.
        let all = self
            .threads
            .map_or(32, |_| threads)
            .saturating_mul(count(self.blocks));
        if !(1..=MOST_THREADS_IN_A_BLOCK).contains(&threads) {
            Err(format!(
                "a block has from 1 to {MOST_THREADS_IN_A_BLOCK} threads; give other --threads"
            ))
        } else if !(1..=MOST_THREADS).contains(&all) {
            Err(format!(
                "a launch may have from 1 to {MOST_THREADS} threads in all; give fewer --blocks"
            ))
        } else if self
            .shared
            .is_some_and(|bytes| bytes as usize > DYNAMIC_SHARED_BYTES)
        {
            Err(format!(
                "a block may have up to {DYNAMIC_SHARED_BYTES} bytes of dynamic shared memory; give a smaller --shared"
            ))
        } else {
            Ok(())
        }
    }

    /// The same kernel, on launches that are all chosen for it.
    #[must_use]
    pub fn kernel_alone(&self) -> Self {
        Self {
            kernel: self.kernel.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn without_arguments(&self) -> Self {
        Self {
            arguments: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether an argument goes by a name, which the IR must then have.
    pub fn names_parameters(&self) -> bool {
        self.arguments
            .iter()
            .any(|(name, _)| name.parse::<usize>().is_err())
    }

    pub(crate) fn selects(&self, function: &Function) -> bool {
        let symbol = function.name.trim_matches('"');
        self.kernel.as_deref().is_none_or(|name| {
            let last = name.rsplit("::").next().unwrap_or(name);
            symbol == name
                || symbol.starts_with("_Z") && symbol.contains(&format!("{}{last}", last.len()))
        })
    }

    /// What it gives for each parameter of a function.
    pub(crate) fn arguments_for(
        &self,
        parameters: &[Parameter],
    ) -> Result<Vec<Option<Fixed>>, Stop> {
        // Clang marks the parameters that it has given another type.
        let names = parameters
            .iter()
            .map(|parameter| parameter.name.trim_end_matches(".coerce"));
        let mut fixed = vec![None; parameters.len()];
        for (name, value) in &self.arguments {
            let position = name
                .parse()
                .ok()
                .or_else(|| names.clone().position(|own| own == name));
            let bound = match position.filter(|position| *position < parameters.len()) {
                Some(position) => value
                    .for_parameter(&parameters[position])
                    .map(|value| fixed[position] = Some(value)),
                None => Err(format!(
                    "there is no such parameter; give a position from 0, or one of: {}",
                    names.clone().join(", ")
                )),
            };
            bound.map_err(|reason| Stop::Unsuited(format!("--arg {name}: {reason}")))?;
        }
        Ok(fixed)
    }
}
