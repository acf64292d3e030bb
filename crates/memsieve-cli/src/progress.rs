//! Progress on stderr: a bar on a terminal, and elsewhere a line for each task and for each slow tenth of it.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output;

/// A task that is quicker than this needs no further line in a log.
const SLOW: Duration = Duration::from_secs(5);

/// Shows progress on stderr.
pub struct Bar(ProgressBar);

impl Default for Bar {
    fn default() -> Self {
        Self(ProgressBar::hidden())
    }
}

impl memsieve::Progress for Bar {
    fn start(&self, task: &str, total: Option<u64>) {
        self.0.reset();
        self.0.set_length(total.unwrap_or_default());
        self.0.set_message(output::Escaped(task).to_string());
        if !io::stderr().is_terminal() {
            return output::note(task);
        }
        let template = if total.is_some() {
            "{msg} {wide_bar} {percent:>3}% {eta}"
        } else {
            "{msg} {spinner} {elapsed}"
        };
        self.0.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        self.0.set_draw_target(ProgressDrawTarget::stderr());
        self.0.enable_steady_tick(Duration::from_millis(100));
    }

    fn advance(&self, steps: u64) {
        let tenths = || (10 * self.0.position()).checked_div(self.0.length()?);
        let before = tenths();
        self.0.inc(steps);
        if let Some(now @ ..10) = tenths()
            && Some(now) != before
            && self.0.elapsed() > SLOW
            && !io::stderr().is_terminal()
        {
            output::note(format_args!("{}: {}%", self.0.message(), 10 * now));
        }
    }

    fn finish(&self) {
        self.0.disable_steady_tick();
        self.0.finish_and_clear();
    }
}
