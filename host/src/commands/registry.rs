//! Commands with their types erased, so that they fit in one table.

use clap::ArgMatches;
use futures_util::{
    FutureExt,
    future::{BoxFuture, LocalBoxFuture},
};
use serde_json::{Value, json};

use super::{COMMANDS, Call, Command, Spec};
use crate::{
    error::{Context, Error, ErrorCode, Result},
    home::Home,
    ipc::Request,
};

pub struct Entry {
    pub spec: Spec,
    pub input_schema: fn() -> schemars::Schema,
    pub output_schema: fn() -> schemars::Schema,
    pub add_arguments: fn(clap::Command) -> clap::Command,
    pub invoke: for<'a> fn(&'a ArgMatches, &'a Home, bool) -> LocalBoxFuture<'a, Result<()>>,
    run: fn(Value, Call) -> BoxFuture<'static, Result<Value>>,
}

impl Entry {
    pub(super) const fn of<C: Command>() -> Self {
        Self {
            spec: C::SPEC,
            input_schema: || schemars::schema_for!(C),
            output_schema: || schemars::schema_for!(C::Output),
            add_arguments: C::augment_args,
            invoke: |arguments, home, json| {
                let input = C::from_arg_matches(arguments).context(ErrorCode::InvalidInput, C::SPEC.name);
                async move { input?.invoke(home, json).await }.boxed_local()
            },
            run: |input, call| {
                let input = serde_json::from_value::<C>(input).context(ErrorCode::InvalidInput, C::SPEC.name);
                async move { Ok(json!(input?.run(&call).await?)) }.boxed()
            },
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        COMMANDS.iter().find(|entry| entry.spec.name == name)
    }
}

/// The one way into a command, whichever interface the request came through.
pub async fn dispatch(request: Request, call: Call) -> Result<Value> {
    let entry = Entry::named(&request.command).ok_or_else(|| {
        let message = format!("the daemon does not know {:?}; run `tabtrace shutdown` and try again", request.command);
        Error::new(ErrorCode::VersionMismatch, message)
    })?;
    (entry.run)(request.input, call).await
}
