//! How a batch is compiled: the command, and what the failure model has to know about it.

use fastrand::Rng;
use warpsmith_driver::{Command, Options, option, set_option};
use warpsmith_ir::Target;

use crate::model::Scope;
use crate::target::TargetConfig;
use crate::tuning::Tuning;

pub(crate) const VERIFIER: &str = "-verify-machineinstrs";
pub(crate) const OBJECT: &str = "-filetype=obj";

pub(crate) const TAIL_CALLS: &str = "-tailcallopt";

pub(crate) struct Setup<'a> {
    pub(crate) config: &'a TargetConfig,
    pub(crate) command: Command,
    pub(crate) options: Options,
    pub(crate) scope: Scope,
}

impl<'a> Setup<'a> {
    /// `command` as it is, for the target config with this number.
    pub(crate) fn new(number: usize, config: &'a TargetConfig, command: Command) -> Self {
        Self {
            config,
            command,
            options: Options::default(),
            scope: Scope {
                config: number,
                flags: Vec::new(),
            },
        }
    }

    /// Adds a flag for llc, unless the user has set the same thing or the compiler cannot take it.
    pub(crate) fn add_flag(&mut self, flag: &str) {
        let mut of_user = self.config.user_flags.clone();
        set_option(&mut of_user, flag);
        let is_free = of_user.len() > self.config.user_flags.len();
        let mut command = self.command.clone();
        set_option(&mut command.args, flag);
        if is_free && command.program.is_back_end() && command.ignored_arg().is_none() {
            self.command = command;
            self.scope.flags.push(flag.to_owned());
        }
    }

    /// Draws llc's optimisation level, whether it verifies machine code, and the form of its output.
    pub(crate) fn vary_flags(&mut self, tuning: &Tuning, random: &mut Rng) {
        let levels = [
            ("-O0", tuning.o0_odds),
            ("-O1", tuning.o1_odds),
            ("-O3", tuning.o3_odds),
        ];
        if let Some((level, _)) = levels.iter().find(|(_, odds)| random.f32() < *odds) {
            self.add_flag(level);
        }
        if random.f32() < tuning.verifier_odds {
            self.add_flag(VERIFIER);
        }
        // NVPTX has no objects, and a validator has chosen the form that it reads.
        let is_open = self.config.target != Target::Nvptx && !self.options.validate;
        if is_open && random.f32() < tuning.object_odds {
            self.add_flag(OBJECT);
        }
        // The other instruction selector refuses every tail call under this flag.
        let is_global_isel = self.config.variant == ["-global-isel"];
        if is_global_isel && random.f32() < tuning.guaranteed_tail_call_odds {
            self.add_flag(TAIL_CALLS);
        }
        for name in ["mcpu", "passes"] {
            let flag = option(&self.command.args, name).map(|value| format!("-{name}={value}"));
            self.scope.flags.extend(flag);
        }
    }
}
