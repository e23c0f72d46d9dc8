//! Asks a toolchain which intrinsics it has, through `helpers/intrinsics.c`.

use std::io;

use warpsmith_ir::{Module, Target};

use super::Runner;
use super::library::Library;
use super::process::Process;
use super::workplace::Workplace;
use crate::{Format, Invocation, Tool, Toolchain};

/// An intrinsic that every version has, from which the helper finds the target's others. SPIR-V has none here,
/// because its intrinsics are mostly the back end's own means of marking up IR.
fn any_intrinsic(target: Target) -> Option<&'static str> {
    match target {
        Target::Nvptx => Some("llvm.nvvm.read.ptx.sreg.tid.x"),
        Target::Amdgcn => Some("llvm.amdgcn.workitem.id.x"),
        Target::Spirv => None,
    }
}

impl Toolchain {
    /// The declarations of its intrinsics for `target`, with placeholders for overloaded types. `None` if it does
    /// not export LLVM's C API, as Triton does not.
    pub fn intrinsics(&self, runner: &Runner, target: Target) -> Option<Module> {
        let member = any_intrinsic(target)?;
        let llc = self.adopt(&Invocation::new(Tool::Llc, Format::Ir)).ok()?;
        if llc.is_triton() {
            return None;
        }
        let text = runner.list_intrinsics(&llc, member).ok()?;
        Module::parse(&text)
            .ok()
            .filter(|module| module.function(member).is_some())
    }
}

impl Runner {
    fn list_intrinsics(&self, llc: &Invocation, member: &str) -> io::Result<String> {
        let library = Library::new(include_bytes!(concat!(env!("OUT_DIR"), "/intrinsics.so")))?;
        let place = Workplace::new(&self.scratch, llc.input.extension())?;
        // Where the helper does not take over, the compiler just compiles an empty module.
        place.prepare(b"")?;
        let mut setup = self.setup(llc, &place, None)?;
        setup.preloads.push(library);
        setup
            .environment
            .push(("WARPSMITH_INTRINSIC", member.to_owned()));
        let argv = llc.argv(&place.input, &place.output);
        Process::start(&argv, setup, &self.janitor)?.wait(&self.give_up_after(self.limits.cpu))?;
        std::fs::read_to_string(&place.output)
    }
}
