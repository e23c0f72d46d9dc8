//! `warpsmith toolchains`.

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;
use warpsmith_driver::{Toolchain, Toolchains, Validator, install};
use warpsmith_ir::Target;
use warpsmith_reports::aligned;
use warpsmith_triage::Triager;

use crate::output::{self, Exit};
use crate::session::Shared;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Without one, the toolchains are listed
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Install into your data folder ($WARPSMITH_HOME, or ~/.local/share/warpsmith)
    #[command(
        after_help = "Example:\n  warpsmith toolchains add llvm@21 triton@3.9.0 ptxas spirv-val"
    )]
    Add {
        /// llvm@VERSION, ptxas or spirv-val (through micromamba, mamba or conda), or triton@VERSION (through pip or uv)
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
}

pub(crate) fn run(args: &Args, shared: &Shared) -> Result<Exit> {
    let mut added = Vec::new();
    for name in args.action.iter().flat_map(|Action::Add { names }| names) {
        let folder = install(name, |argv| {
            output::aside(format!("$ {}", output::shell(argv)))
        })?;
        added.extend(name.contains('@').then_some(folder));
    }
    shared.with_triager(|triager| {
        // One that was installed and does not work should say why, and not just be missing from the list.
        added.iter().try_for_each(|folder| {
            triager
                .toolchains
                .resolve(&folder.to_string_lossy())
                .map(drop)
        })?;
        list(triager, shared);
        Ok(Exit::Done)
    })
}

fn list(triager: &Triager<'_>, shared: &Shared) {
    let all = triager.toolchains.all();
    let validators = [Target::Nvptx, Target::Spirv]
        .map(Validator::of)
        .map(|validator| (validator, validator.find("".as_ref())));
    if shared.json {
        let describe = |toolchain: &Toolchain| {
            let mut value = json!(toolchain.identity);
            (value["targets"], value["tools"]) =
                (json!(toolchain.targets), json!(toolchain.tools()));
            value["path"] = json!(toolchain.location().to_string_lossy());
            value
        };
        let validators: serde_json::Map<_, _> = validators
            .iter()
            .map(|(name, path)| {
                (
                    name.to_string(),
                    json!(path.as_ref().map(|path| path.to_string_lossy())),
                )
            })
            .collect();
        return output::json(
            &json!({ "toolchains": all.iter().map(|toolchain| describe(toolchain)).collect_vec(), "validators": validators }),
        );
    }
    let header = ["NAME", "LLVM", "ASSERTIONS", "TARGETS", "TOOLS", "PATH"]
        .map(str::to_owned)
        .to_vec();
    let rows = all.iter().map(|toolchain| {
        let (identity, path) = (
            &toolchain.identity,
            toolchain.location().display().to_string(),
        );
        let assertions = if identity.assertions { "on" } else { "off" }.to_owned();
        vec![
            identity.name.clone(),
            identity.version.clone(),
            assertions,
            toolchain.targets.iter().join(","),
            toolchain.tools().join(","),
            path,
        ]
    });
    if all.is_empty() {
        output::say(
            "No LLVM with a GPU back end was found; try `warpsmith toolchains add llvm@22`.",
        );
    } else {
        output::say(aligned(&std::iter::once(header).chain(rows).collect_vec()));
    }
    output::say("");
    for (validator, path) in validators {
        let missing = || format!("not found; `warpsmith toolchains add {validator}` installs it");
        output::say(format!(
            "{validator}: {}",
            path.map_or_else(missing, |path| Toolchains::short_name(&path))
        ));
    }
}
