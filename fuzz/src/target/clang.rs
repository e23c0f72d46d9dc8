//! clang or DPC++ for one language and target, and the types that it accepts.

use std::sync::OnceLock;

use itertools::Itertools;
use warpsmith_driver::{Invocation, Toolchain, Verdict};
use warpsmith_generator::{Kernel, KernelConfig, Scalar};
use warpsmith_ir::{Language, Target};

use super::{Compiler, Unavailable, conclusive, once_conclusive};

/// clang for one language and target, and what may be generated for it.
pub(crate) struct ClangConfig {
    pub(crate) invocation: Invocation,
    /// The run that tells whether it accepts a type.
    front_end: Invocation,
    language: Language,
    target: Target,
    version: u32,
    focus: Vec<String>,
    generator: OnceLock<Result<KernelConfig, Unavailable>>,
}

impl ClangConfig {
    /// `None` if the toolchain has no clang for this.
    pub(crate) fn new(
        toolchain: &Toolchain,
        language: Language,
        target: Target,
        focus: &[String],
    ) -> Option<Self> {
        let invocation = toolchain.compiler_for(language, target).ok()?;
        Some(Self {
            // DPC++ refuses to print IR.
            front_end: if toolchain.is_dpcpp() {
                invocation.clone()
            } else {
                invocation.emitting_ir()
            },
            invocation,
            language,
            target,
            version: toolchain.major(),
            focus: focus.to_vec(),
            generator: OnceLock::new(),
        })
    }

    /// The generator's config for the types that this clang accepts, which only trying tells.
    pub(crate) fn generator(&self, compiler: &dyn Compiler) -> Result<&KernelConfig, Unavailable> {
        once_conclusive(&self.generator, || self.probe(compiler))
    }

    fn config(&self, types: &[Scalar]) -> KernelConfig {
        KernelConfig::new(self.language, self.target, self.version, types)
    }

    /// A file with the least kernel for each of these types.
    fn kernels_on(&self, types: &[Scalar]) -> String {
        let all = self.config(Scalar::ALL);
        let probes = types.iter().zip(0..);
        let kernels = probes.map(|(&scalar, id)| Kernel::probe(&all, scalar, id));
        Kernel::unit(&kernels.collect_vec().iter().collect_vec())
    }

    /// Those of `types` that the front end accepts. It accepts most, so they are tried together and then by halves.
    fn accepted(
        &self,
        compiler: &dyn Compiler,
        types: &[Scalar],
    ) -> Result<Vec<Scalar>, Unavailable> {
        if conclusive(compiler, &self.front_end, &self.kernels_on(types))? == Verdict::Ok {
            return Ok(types.to_vec());
        }
        if types.len() == 1 {
            return Ok(Vec::new());
        }
        let (first, second) = types.split_at(types.len() / 2);
        let halves = [
            self.accepted(compiler, first)?,
            self.accepted(compiler, second)?,
        ];
        Ok(halves.concat())
    }

    fn probe(&self, compiler: &dyn Compiler) -> Result<KernelConfig, Unavailable> {
        let types = self.accepted(compiler, Scalar::ALL)?;
        let no_type = || Unavailable::Unsupported("it accepts no kernel".to_owned());
        // An old clang has a SPIR-V target that it cannot generate code for.
        let simplest = self.kernels_on(types.get(..1).ok_or_else(no_type)?);
        if let Verdict::Invalid(complaint) = conclusive(compiler, &self.invocation, &simplest)? {
            return Err(Unavailable::Unsupported(complaint.message));
        }
        let config = self.config(&types);
        match &self.focus[..] {
            [] => Ok(config),
            words => config.focused(words).ok_or(Unavailable::Exhausted),
        }
    }
}
