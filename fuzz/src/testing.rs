//! Stand-ins that let the parts be tested without a compiler.

use std::sync::Arc;
use std::time::Duration;

use warpsmith_driver::{Invocation, Kind, Options, Run, Signature, Verdict};
use warpsmith_ir::Target;

use crate::Settings;
use crate::target::{Compiler, TargetConfig, ir_configs};

/// A compiler with one answer to everything.
pub(crate) struct Always(pub(crate) Verdict);

impl Compiler for Always {
    fn compile(&self, _: &Invocation, _: &str, _: Options) -> Run {
        run_with(self.0.clone())
    }
}

pub(crate) fn run_with(verdict: Verdict) -> Run {
    let mut run = Run::from(verdict);
    run.elapsed = Duration::from_millis(50);
    run
}

pub(crate) fn signature(kind: Kind, what: &str) -> Signature {
    serde_json::from_value(serde_json::json!({ "kind": kind, "what": what })).unwrap()
}

pub(crate) fn crash(kind: Kind, what: &str) -> Verdict {
    Verdict::Failed(signature(kind, what))
}

/// The target configs for NVPTX on an llc 22 that is not there.
pub(crate) fn nvptx_configs(llc_args: &[&str]) -> Vec<TargetConfig> {
    configs_for(Target::Nvptx, llc_args)
}

/// The same for any target.
pub(crate) fn configs_for(target: Target, llc_args: &[&str]) -> Vec<TargetConfig> {
    let toolchain = serde_json::json!({
        "name": "llvm-22", "version": "22.1.0", "build": "0", "assertions": false,
        "targets": [target], "path": "/none/llc", "llc": "/none/llc", "stamp": "",
    });
    let settings = Settings {
        llc_args: llc_args.iter().map(|&arg| arg.to_owned()).collect(),
        ..Settings::default()
    };
    let toolchain = Arc::new(serde_json::from_value(toolchain).unwrap());
    ir_configs(&toolchain, target, &settings).unwrap()
}
