//! From a crash on IR to a finding.

use std::time::Instant;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Command, backend, option, set_option};
use warpsmith_ir::{Inst, Module, Op};

use crate::{Case, Crash, Lab, Reducing};

/// The longest reproducer that is worth having when there is no time to go on.
const MOST_LINES: usize = 36;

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
        // The accepting side of a new rejection runs with the same flags, and a hang is slow to try.
        let flags_may_change = crash.accepted_by.is_none() && !crash.signature.kind.is_slow();
        let plainer = |reducing: &Reducing<'_>, case: &Case| {
            let command = if flags_may_change {
                self.plainer_command(reducing, case)
            } else {
                case.command.clone()
            };
            Case {
                command,
                ..case.clone()
            }
        };
        // A generated function is small already. Settling its command first lets it be reduced on a fork
        // server that many reductions share, and confirmed just once.
        let case = if self.prefers_default_cpu {
            plainer(&self.reducing(crash, &crash.case.command), &crash.case)
        } else {
            crash.case.clone()
        };
        let mut module = Module::parse(&case.text).ok();
        // The command has it, and there it can be changed to compare targets.
        module.iter_mut().for_each(|module| {
            drop(
                module
                    .triple
                    .take_if(|_| option(&case.command.args, "mtriple").is_some()),
            )
        });
        let mut reducing = self.reducing(crash, &case.command);
        if let Some(time) = self.ir_time.filter(|_| !crash.signature.kind.is_slow()) {
            reducing.limit_to(time);
        }
        let Some(mut reduced) =
            module.and_then(|module| reducing.reduce(&case.text, Some(&module)))
        else {
            return (None, Vec::new());
        };
        let others = std::mem::take(&mut reduced.others).into_iter();
        let others = others
            .filter_map(|(text, run)| {
                Crash::of(
                    Case {
                        text: text.into(),
                        ..case.clone()
                    },
                    &run,
                )
            })
            .collect();

        if reducing
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
            && reduced.text.lines().count() > MOST_LINES
            && !self.keeps_unfinished
        {
            return (None, others);
        }
        let scalar = returning_a_member(&reduced.text)
            .filter(|text| flags_may_change && reducing.holds(&case.command, text));
        let mut last = Case {
            text: scalar.as_ref().unwrap_or(&reduced.text).as_str().into(),
            ..case.clone()
        };
        if !self.prefers_default_cpu || reduced.text.len() < case.text.len() / 4 {
            last = plainer(&reducing, &last);
        }
        let confirmed = (scalar.is_some() || last.command != case.command)
            .then(|| reducing.confirm(&last.command, &last.text))
            .flatten();
        let (command, reduced) = confirmed.map_or((&case.command, reduced), |confirmed| {
            (&last.command, confirmed)
        });
        (self.assemble(crash, command, reduced), others)
    }

    fn plainer_command(&self, reducing: &Reducing<'_>, case: &Case) -> Command {
        let text = &*case.text;
        if !case.command.program.is_back_end() {
            return reducing.fewest_flags(&case.command, text);
        }
        let with = |args| Command {
            folder: case.command.folder.clone(),
            ..case.toolchain.llc_for(args, text)
        };
        let (own, default) = (
            with(case.command.args.clone()),
            backend(case.target).default_args(),
        );
        if self.prefers_default_cpu
            && (own == with(default.clone()) || reducing.holds(&with(default.clone()), text))
        {
            return with(default);
        }
        let mut command = reducing.fewest_flags(
            if own == case.command || reducing.holds(&own, text) {
                &own
            } else {
                &case.command
            },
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
            let belongs = |flag: &&String| {
                flag.starts_with(part) || (part == "-mcpu" && flag.starts_with("-mattr"))
            };
            default
                .iter()
                .filter(belongs)
                .for_each(|flag| set_option(&mut args, flag));
            if args != command.args && reducing.holds(&command.with_args(args.clone()), text) {
                command.args = args;
            }
        }
        command
    }
}

/// A reproducer that returns the struct of an intrinsic, changed to return that struct's first member.
///
/// Returning a struct has bugs of its own on some targets, and those would show in the grid as this one.
fn returning_a_member(text: &str) -> Option<String> {
    let mut module = Module::parse(text).ok()?;
    let function = module
        .definitions_mut()
        .next()
        .filter(|function| function.ret.is_aggregate())?;
    let [block] = &mut function.blocks[..] else {
        return None;
    };
    let [call, ret] = &mut block.insts[..] else {
        return None;
    };
    (call.intrinsic().is_some() && call.result().as_ref() == ret.operands.first()).then_some(())?;
    function.ret = call.ty.member(0)?.clone();
    let name = call.name.replace("x".into());
    let member = Inst {
        name,
        ..Inst::new(
            Op::ExtractValue(vec![0]),
            function.ret.clone(),
            call.result(),
        )
    };
    *ret = Inst::ret(member.result());
    block.insts.insert(1, member);
    Some(module.to_string())
}
