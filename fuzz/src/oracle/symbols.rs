//! Finds calls in the output to functions that nothing will provide.

use warpsmith_driver::Kind;

use super::Oracle;
use crate::setup::Setup;
use crate::tuning::Tuning;

pub(crate) struct UnresolvedSymbols;

impl Oracle for UnresolvedSymbols {
    fn kind(&self) -> Kind {
        Kind::UnresolvedSymbol
    }

    fn odds(&self, tuning: &Tuning) -> f32 {
        tuning.symbols_odds
    }

    fn prepare(&self, setup: &mut Setup<'_>) {
        setup.options.symbols = true;
    }
}
