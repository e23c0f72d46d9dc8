//! From a crash on IR to a finding.

use warpsmith_corpus::Finding;
use warpsmith_driver::{Command, backend, option, set_option};
use warpsmith_ir::Module;

use crate::{Case, Crash, Lab, Reducing};

impl Lab<'_> {
    pub(crate) fn reducing<'r>(&'r self, crash: &'r Crash, command: &'r Command) -> Reducing<'r> {
        let mut reducing = Reducing::new(self.runner, command, &crash.signature);
        reducing.accepted_by = crash.accepted_by.as_ref().map(|(_, command)| command);
        reducing.function.clone_from(&crash.function);
        reducing.jobs = self.jobs;
        reducing
    }

    pub(crate) fn explain_ir(&self, crash: &Crash) -> (Option<Finding>, Vec<Crash>) {
        (self.progress)(&format!("reducing IR: {}", crash.signature));
        let Case { command, text, .. } = &crash.case;
        let mut module = Module::parse(text).ok();
        // The command has it, and there it can be changed to compare targets.
        module
            .iter_mut()
            .for_each(|module| drop(module.triple.take_if(|_| option(&command.args, "mtriple").is_some())));
        let mut reducing = self.reducing(crash, command);
        let Some(mut reduced) = module.as_ref().and_then(|module| reducing.reduce(text, Some(module))) else {
            return (None, Vec::new());
        };
        let others = std::mem::take(&mut reduced.others).into_iter();
        let others = others
            .filter_map(|(text, run)| Crash::of(Case { text: text.into(), ..crash.case.clone() }, &run))
            .collect();

        // The accepting side of a new rejection was run with the same flags, so they stay.
        let plainer = if crash.accepted_by.is_some() {
            command.clone()
        } else {
            self.plainer_command(&reducing, &crash.case, &reduced.text)
        };
        let confirmed = (plainer != *command).then(|| reducing.confirm(&plainer, &reduced.text)).flatten();
        let (command, reduced) =
            confirmed.map_or((command.clone(), reduced), |confirmed| (plainer, confirmed));
        (self.assemble(crash, &command, reduced), others)
    }

    fn plainer_command(&self, reducing: &Reducing<'_>, case: &Case, text: &str) -> Command {
        if !case.command.program.is_back_end() {
            return reducing.fewest_flags(&case.command, text);
        }
        let with =
            |args| Command { folder: case.command.folder.clone(), ..case.toolchain.llc_for(args, text) };
        let (own, default) = (with(case.command.args.clone()), backend(case.target).default_args());
        if self.prefers_default_cpu
            && (own == with(default.clone()) || reducing.holds(&with(default.clone()), text))
        {
            return with(default);
        }
        let mut command = reducing.fewest_flags(
            if own == case.command || reducing.holds(&own, text) { &own } else { &case.command },
            text,
        );
        let machine: &[&str] = match option(&command.args, "mcpu") {
            _ if self.prefers_default_cpu => &["-mcpu", "-mtriple"],
            // Maintainers ask for the exact GPU, so a failure that does not depend on its absence gets one.
            None => &["-mcpu"],
            Some(_) => &[],
        };
        for &part in machine {
            let mut args = command.args.clone();
            let belongs =
                |flag: &&String| flag.starts_with(part) || (part == "-mcpu" && flag.starts_with("-mattr"));
            default.iter().filter(belongs).for_each(|flag| set_option(&mut args, flag));
            if args != command.args && reducing.holds(&command.with_args(args.clone()), text) {
                command.args = args;
            }
        }
        command
    }
}
