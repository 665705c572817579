//! The `activity` commands that start, stop, configure and clear the polling view (see `daemon::activity`). They do not
//! change any trace.

use clap::ArgAction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, Spec, activity::flush};
use crate::{base::error::Result, daemon::activity::ActivityState, runs::call::Call};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActivityStateOutput {
    pub state: ActivityState,
}

fn state(call: &Call) -> ActivityStateOutput {
    ActivityStateOutput { state: call.daemon.activity.state() }
}

fn describe(ActivityStateOutput { state }: &ActivityStateOutput) -> String {
    let ActivityState { settings, entry_count, watermark } = state;
    let [enabled, auto_start, bodies] = [settings.enabled, settings.auto_start, settings.capture_network_bodies]
        .map(|is_on| if is_on { "on" } else { "off" });
    format!(
        "Activity: {enabled}\nAuto-start: {auto_start}\nResponse bodies: {bodies}\nEntries: {entry_count}\n\
         Watermark: {watermark}"
    )
}

/// Declares a command that changes the settings. `$enabled` turns the polling view on or off, or is `None` to leave it.
macro_rules! settings_command {
    ($(#[$help:meta])* $command:ident, $word:literal, $enabled:expr, $example:literal) => {
        $(#[$help])*
        #[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
        #[serde(rename_all = "camelCase")]
        pub struct $command {
            /// Keep response bodies in the pages that callers drive
            #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
            pub capture_network_bodies: Option<bool>,
            /// Start again whenever a browser starts
            #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
            pub auto_start: Option<bool>,
        }

        impl Command for $command {
            const SPEC: Spec = Spec {
                name: concat!("activity ", $word),
                route: Some(("POST", concat!("/activity/", $word))),
                effect: Effect::Manage,
                example: $example,
            };
            const SECTION: HelpSection = HelpSection::ReadPage;
            type Output = ActivityStateOutput;

            async fn run(self, call: &Call) -> Result<ActivityStateOutput> {
                Ok(change(call, $enabled, self.auto_start, self.capture_network_bodies).await)
            }

            fn render(output: &ActivityStateOutput) -> String {
                describe(output)
            }
        }
    };
}

settings_command! {
    /// Collect new events for polling, which is the default
    ActivityStart, "start", Some(true), "--capture-network-bodies"
}

settings_command! {
    /// Stop collecting events for polling; traces still get them
    ActivityStop, "stop", Some(false), ""
}

settings_command! {
    /// Change the settings for polling
    ActivityConfig, "config", None, "--auto-start false"
}

async fn change(call: &Call, enabled: Option<bool>, auto: Option<bool>, bodies: Option<bool>) -> ActivityStateOutput {
    flush_all(call).await;
    call.daemon.activity.configure(|settings| {
        settings.enabled = enabled.unwrap_or(settings.enabled);
        settings.auto_start = auto.unwrap_or(settings.auto_start);
        settings.capture_network_bodies = bodies.unwrap_or(settings.capture_network_bodies);
    });
    state(call)
}

/// Collects pending events from every browser, so that they are handled under the old settings. A browser that fails to
/// deliver them does not prevent the change.
async fn flush_all(call: &Call) {
    for link in call.daemon.profiles.connected() {
        flush(call, Some(&link.hello.profile)).await.ok();
    }
}

/// Show the settings for polling, and the number of entries
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivityStatus {}

impl Command for ActivityStatus {
    const SPEC: Spec =
        Spec { name: "activity status", route: Some(("GET", "/activity/status")), effect: Effect::Read, example: "" };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = ActivityStateOutput;

    async fn run(self, call: &Call) -> Result<ActivityStateOutput> {
        flush_all(call).await;
        Ok(state(call))
    }

    fn render(output: &ActivityStateOutput) -> String {
        describe(output)
    }
}

/// Clear the entries collected for polling; traces keep their events
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivityClear {}

impl Command for ActivityClear {
    const SPEC: Spec =
        Spec { name: "activity clear", route: Some(("DELETE", "/activity/log")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = ActivityStateOutput;

    async fn run(self, call: &Call) -> Result<ActivityStateOutput> {
        flush_all(call).await;
        call.daemon.activity.clear();
        Ok(state(call))
    }

    fn render(output: &ActivityStateOutput) -> String {
        describe(output)
    }
}
