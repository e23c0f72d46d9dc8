//! The `warpsmith` command as users run it, on real compilers.
//!
//! They need llc 14, 19 and 22, clang 22 and Triton 3.1.0, and name the one they want, so that others on the
//! machine change nothing. Scripts stand in for a compiler only where it has to misbehave.

mod bad_calls;
mod bisect;
mod campaigns;
mod causes;
mod config;
mod crash_queue;
mod faults;
mod folders;
mod generate;
mod import;
mod inputs;
mod known;
mod launch;
mod manual;
mod nights;
mod patches;
mod reach;
mod reduce;
mod safety;
mod sandbox;
mod source;
mod stored;
mod surroundings;
mod terminal;
mod titles;
mod triage;
mod triton;
mod upgrade;
mod users_files;
mod verdicts;
mod wrong_code;
