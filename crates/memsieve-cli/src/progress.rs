//! Progress on stderr: a bar on a terminal, and one line a task elsewhere.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output;

/// Shows progress on stderr.
pub struct Bar(ProgressBar);

impl Default for Bar {
    fn default() -> Self {
        Self(ProgressBar::hidden())
    }
}

impl memsieve::Progress for Bar {
    fn start(&self, task: &str, total: Option<u64>) {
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
        self.0.reset();
        self.0.set_length(total.unwrap_or_default());
        self.0.set_message(output::Escaped(task).to_string());
        self.0.set_draw_target(ProgressDrawTarget::stderr());
        self.0.enable_steady_tick(Duration::from_millis(100));
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn finish(&self) {
        self.0.disable_steady_tick();
        self.0.finish_and_clear();
    }
}
