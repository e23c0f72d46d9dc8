//! Gives the output to ptxas, llvm-mc or spirv-val, where that is installed.

use warpsmith_driver::Kind;
use warpsmith_ir::Target;

use super::Oracle;
use crate::setup::{OBJECT, Setup};
use crate::tuning::Tuning;

pub(super) struct Validator;

impl Oracle for Validator {
    fn kind(&self) -> Kind {
        Kind::InvalidOutput
    }

    fn odds(&self, tuning: &Tuning) -> f32 {
        tuning.validator_odds
    }

    fn prepare(&self, setup: &mut Setup<'_>) {
        setup.options.validate = true;
        // What only a validator rejects is avoided only in the batches that have one.
        setup.scope.flags.push("validated".to_owned());
        // spirv-val reads only objects, and the other validators only text.
        if setup.config.target == Target::Spirv {
            setup.add_flag(OBJECT);
        }
    }
}
