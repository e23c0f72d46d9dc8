//! Ctrl-C, SIGTERM and SIGHUP.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// What a shell reports for a command that Ctrl-C ended.
pub const INTERRUPTED_STATUS: u8 = 130;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes the first signal end every run as inconclusive, so that the program can finish in order, and the second end
/// the program. A signal that is ignored already, as under `nohup`, stays ignored.
pub fn catch_interruptions() -> io::Result<()> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = u64::from_str_radix(mask.unwrap_or_default().trim(), 16).unwrap_or(0);
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        if ignored >> (signal - 1) & 1 == 0 {
            for condition in [&INTERRUPTED, &ENDS_AT_ONCE] {
                let status = INTERRUPTED_STATUS.into();
                flag::register_conditional_shutdown(signal, status, Arc::clone(condition))?;
            }
            flag::register(signal, Arc::clone(&INTERRUPTED))?;
        }
    }
    Ok(())
}

/// Whether one of the signals has come.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Runs `wait`, which may block and has nothing to lose. Meanwhile the first signal ends the program.
pub fn ending_at_once<T>(wait: impl FnOnce() -> T) -> T {
    ENDS_AT_ONCE.store(true, Ordering::SeqCst);
    if is_interrupted() {
        std::process::exit(INTERRUPTED_STATUS.into());
    }
    let result = wait();
    ENDS_AT_ONCE.store(false, Ordering::SeqCst);
    result
}
