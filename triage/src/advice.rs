//! Tells a crash that the user brought about from a bug, and says what would work.

use warpsmith_driver::{Command, Options, Signature, Verdict, backend, option, set_option};
use warpsmith_ir::{Module, Op, Target};

use crate::{Case, Lab};

/// The PTX versions that brought the features that people use, oldest first.
const PTX_VERSIONS: &[u32] = &[60, 63, 70, 71, 78, 80, 83, 86, 87, 88];

impl Lab<'_> {
    pub(crate) fn advice(
        &self,
        case: &Case,
        command: &Command,
        module: &Module,
        signature: &Signature,
    ) -> Option<String> {
        let (target, label) = (case.target, backend(case.target).label);
        let mut intrinsics = module
            .insts()
            .filter_map(|inst| Some((inst.callee()?, Target::of_intrinsic(inst.callee()?)?)));
        let intrinsic = intrinsics.next();
        if let Some((name, owner)) = intrinsic
            .into_iter()
            .chain(intrinsics)
            .find(|(_, owner)| *owner != target)
        {
            return Some(format!(
                "{name} belongs to {}, not to {label}; use {label}'s own intrinsic, or compile with -mtriple={}",
                backend(owner).label,
                owner.triple()
            ));
        }
        let stack = target.stack_space();
        if target == Target::Amdgcn
            && module.insts().any(|inst| {
                matches!(inst.op, Op::Alloca(_)) && inst.ty.address_space() != Some(stack)
            })
        {
            return Some(format!(
                "an alloca for {label} must be in addrspace({stack}); add that to it, and addrspacecast the result where a generic pointer is needed"
            ));
        }
        let lacks_cpu = target == Target::Amdgcn
            && command.program.is_back_end()
            && option(&command.args, "mcpu").is_none();
        let cause = match intrinsic {
            _ if lacks_cpu => format!("{label} needs a CPU"),
            Some((name, _)) if signature.is_missing_lowering() => format!(
                "this CPU{} does not have {name}",
                if target == Target::Nvptx {
                    " or PTX version"
                } else {
                    ""
                }
            ),
            _ => return None,
        };
        Some(format!(
            "{cause}; it compiles with {}",
            self.nearest_flags(target, command, &module.to_string())?
        ))
    }

    /// The least change of CPU or PTX version under which `text` compiles.
    pub(crate) fn nearest_flags(
        &self,
        target: Target,
        command: &Command,
        text: &str,
    ) -> Option<String> {
        let versions = PTX_VERSIONS
            .iter()
            .filter(|_| target == Target::Nvptx)
            .map(|version| vec![format!("-mattr=+ptx{version}")]);
        let mut cpus: Vec<_> = backend(target).cpus.iter().map(|cpu| cpu.name).collect();
        // Newer ones first, the nearest of them first.
        let age = |name: &str| {
            (
                name.len()
                    - usize::from(name.starts_with("sm_") && name.ends_with(char::is_alphabetic)),
                name.to_owned(),
            )
        };
        let own = option(&command.args, "mcpu").map(age);
        cpus.sort_by_key(|&name| {
            (
                own.as_ref().is_some_and(|own| age(name) < *own),
                own.as_ref().map(|_| age(name)),
            )
        });
        let cpus = cpus
            .into_iter()
            .map(|cpu| backend(target).args_for(Some(cpu)).split_off(1));
        let compiles = |flags: &Vec<String>| {
            let mut args = command.args.clone();
            flags.iter().for_each(|flag| set_option(&mut args, flag));
            self.runner
                .run(&command.with_args(args), text, Options::PLAIN)
                .verdict
                == Verdict::Ok
        };
        versions
            .chain(cpus)
            .filter(|_| command.program.is_back_end())
            .find(compiles)
            .map(|flags| flags.join(" "))
    }
}
