//! Memory as emitted code sees it, and the sparse storage that the reference uses too.

mod flat;
mod pages;

pub(crate) use self::flat::{Address, Memory};
pub(crate) use self::pages::Pages;
