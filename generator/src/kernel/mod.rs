//! Generates kernels as source: SYCL, CUDA, HIP, OpenCL C and C with OpenMP offload, from one typed model.
//!
//! A kernel is a chain of operations on typed values. Operands that no earlier statement provides become
//! inputs, and results that no later statement uses are stored, so the optimiser has to keep all of it.
//! Constructs carry the names of the IR that clang makes of them, such as `llvm.modf`.

mod atomics;
mod builder;
mod calls;
mod config;
mod control;
mod convert;
mod dialect;
mod expression;
mod families;
mod memory;
mod operation;
mod print;
mod scalar;
mod structs;
#[cfg(test)]
mod tests;
mod types;
mod values;

use arbitrary::{Result, Unstructured};
use warpsmith_ir::{Construct, Language};

use builder::{Builder, Draft};
pub use config::KernelConfig;
use dialect::Dialect;
pub use scalar::Scalar;

/// One kernel with its helpers and types, in one language.
#[derive(Clone, Debug)]
pub struct Kernel {
    language: Language,
    /// Whole lines, the first of them blank.
    text: String,
    constructs: Vec<Construct>,
}

impl Kernel {
    /// A kernel that holds no construct for which `avoid` is true.
    ///
    /// Every name that it defines contains `k{id}_`, so kernels with different ids can share a file and a
    /// mangled name in a log tells which one failed.
    pub fn generate(
        u: &mut Unstructured,
        config: &KernelConfig,
        id: u64,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Result<Self> {
        let add_operation = |b: &mut Builder| config.add_operation(b);
        let draft = Builder::new(u, &config.palette, &add_operation, id, avoid).kernel()?;
        Ok(Self::new(config, id, draft))
    }

    /// The least kernel that loads, computes with and stores a `scalar`. A compiler that takes it has the type.
    pub fn probe(config: &KernelConfig, scalar: Scalar, id: u64) -> Self {
        let mut no_data = Unstructured::new(&[]);
        // Only a refused construct makes a probe fail, and nothing is refused here.
        let draft = Builder::new(&mut no_data, &config.palette, &|_| Ok(()), id, &|_| false)
            .probe(scalar)
            .unwrap_or_default();
        Self::new(config, id, draft)
    }

    fn new(config: &KernelConfig, id: u64, draft: Draft) -> Self {
        let language = config.palette.language;
        let text = print::kernel(language, id, &draft);
        Self {
            language,
            text,
            constructs: draft.constructs.into_iter().collect(),
        }
    }

    /// The different constructs that it holds, sorted.
    pub fn constructs(&self) -> &[Construct] {
        &self.constructs
    }

    /// A self-contained translation unit of kernels that share a language and a target.
    pub fn unit(kernels: &[&Self]) -> String {
        Self::prelude(kernels)
            .iter()
            .copied()
            .chain(kernels.iter().map(|kernel| &*kernel.text))
            .collect()
    }

    /// The position in `kernels` of the one that holds this 1-based line of [`Kernel::unit`].
    pub fn at_line(kernels: &[&Self], line: usize) -> Option<usize> {
        let mut end: usize = Self::prelude(kernels)
            .iter()
            .map(|part| part.lines().count())
            .sum();
        if line <= end {
            return None;
        }
        kernels.iter().position(|kernel| {
            end += kernel.text.lines().count();
            line <= end
        })
    }

    fn prelude(kernels: &[&Self]) -> &'static [&'static str] {
        kernels
            .first()
            .map_or(&[], |kernel| Dialect::of(kernel.language).prelude)
    }
}
