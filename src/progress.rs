//! Shows on standard error what is going on: a bar on a terminal, and a plain line now and then elsewhere.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::output;

const TICK: Duration = Duration::from_millis(200);
/// Plain lines come at least this far apart, and no more than about this many for a run.
const LINE_EVERY: Duration = Duration::from_secs(5);
const MOST_LINES: u32 = 60;

pub(crate) struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    interval: Duration,
    last_line: Mutex<Instant>,
}

impl Progress {
    /// For work that is going to take `total`, if that is known.
    pub(crate) fn new(total: Option<Duration>) -> Self {
        // A bar would be torn apart by the lines of `-v`.
        let has_room = stderr().is_terminal() && !tracing::enabled!(tracing::Level::INFO);
        let bar = has_room.then(|| {
            let template = if total.is_some() {
                "{elapsed:>3} [{bar:24}] {wide_msg}"
            } else {
                "{spinner} {elapsed:>3} {wide_msg}"
            };
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = ProgressBar::new(total.unwrap_or_default().as_secs())
                .with_style(style.progress_chars("=> "));
            bar.enable_steady_tick(TICK);
            bar
        });
        let (started, interval) = (
            Instant::now(),
            LINE_EVERY.max(total.unwrap_or_default() / MOST_LINES),
        );
        Self {
            bar,
            started,
            interval,
            last_line: Mutex::new(started),
        }
    }

    pub(crate) fn show(&self, message: &str) {
        let seconds = self.started.elapsed().as_secs();
        if let Some(bar) = &self.bar {
            bar.set_position(seconds);
            bar.set_message(output::plain(message));
        } else if let Some(mut last) = self
            .last_line
            .try_lock()
            .filter(|last| last.elapsed() >= self.interval)
        {
            *last = Instant::now();
            output::aside(format!("[{seconds:>4}s] {message}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
