//! One binary: the relay when a browser starts it, and otherwise the command line.

use std::{env, process::ExitCode};

use tabtrace::{
    base::{
        error::{Context, ErrorCode},
        output,
    },
    daemon::{client, relay},
    interfaces::cli,
};

fn main() -> ExitCode {
    if let Ok(binary) = env::current_exe() {
        client::start_daemons_with(binary);
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = match runtime.context(ErrorCode::Internal, "cannot start threads") {
        Ok(runtime) => runtime,
        Err(error) => return output::fail(false, &error),
    };
    let from_browser = env::args_os().nth(1).is_some_and(|first| first.to_string_lossy().starts_with(relay::ORIGIN));
    let code = if from_browser {
        runtime.block_on(relay::run()).map_or_else(|error| output::fail(false, &error), |()| ExitCode::SUCCESS)
    } else {
        runtime.block_on(cli::run(env::args_os().collect()))
    };
    // A thread may still be blocked on standard input, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    code
}
