//! The progress bar of a series, with the time that is left. It is drawn on standard error, and only on a terminal.

use std::{
    fmt::Write,
    sync::{Mutex, PoisonError},
};

use indicatif::{HumanDuration, ProgressState, ProgressStyle};

/// The bar on the screen, which has to make way for whatever else is printed.
static SHOWN: Mutex<Option<indicatif::ProgressBar>> = Mutex::new(None);

/// The bar is removed when this is dropped.
pub struct ProgressBar(indicatif::ProgressBar);

impl ProgressBar {
    /// `plural` names what is counted, such as "rows".
    pub fn show(total: usize, plural: &'static str) -> Self {
        let bar = indicatif::ProgressBar::new(total as u64).with_style(style()).with_prefix(plural);
        bar.tick();
        *SHOWN.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.clone());
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        SHOWN.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.0.finish_and_clear();
    }
}

fn style() -> ProgressStyle {
    let time_left = |state: &ProgressState, text: &mut dyn Write| {
        // Jobs end in bursts, which make indicatif's own estimate jump about.
        if let Some(total) = state.len().filter(|_| state.pos() > 0) {
            let left = state.elapsed().mul_f64(total.saturating_sub(state.pos()) as f64 / state.pos() as f64);
            write!(text, ", about {} left", HumanDuration(left)).ok();
        }
    };
    styled("[{bar:30}] {pos} of {len} {prefix}{time_left}").with_key("time_left", time_left).progress_chars("=> ")
}

fn styled(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

fn shown() -> Option<indicatif::ProgressBar> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Calls `print` while the bar is off the screen.
pub fn print_above(print: impl FnOnce()) {
    match shown() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// Keeps the bar off the screen until this is dropped, so that it does not overwrite what the user is typing.
pub struct HiddenBar(());

impl HiddenBar {
    pub fn new() -> Self {
        restyle(styled(""));
        Self(())
    }
}

impl Drop for HiddenBar {
    fn drop(&mut self) {
        restyle(style());
    }
}

fn restyle(style: ProgressStyle) {
    if let Some(bar) = shown() {
        bar.set_style(style);
        bar.force_draw();
    }
}
