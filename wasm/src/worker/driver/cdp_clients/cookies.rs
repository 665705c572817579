//! The cookie methods of the `Network` and `Storage` domains, limited to the cookies of accessible sites.

use serde_json::{Value, json};
use tabtrace_schema::Result;

use super::{access, browser_commands::BrowserCommand, connection::ClientConnection};
use crate::{
    cdp::special_methods::CookieMethod,
    platform::{RawJson, platform},
    recorder::TabId,
    worker::{driver::commands::Scratch, errors::invalid},
};

/// The fields that tell one cookie from another.
const KEY_FIELDS: &[&str] = &["name", "domain", "path", "partitionKey"];

/// Cookies belong to the profile, so any tab's debugger can reach them. If there is no such tab, a scratch tab is opened.
pub async fn run_command(
    connection: &ClientConnection,
    method: CookieMethod,
    command: &BrowserCommand,
) -> Result<Value> {
    connection.ensure_recording().await?;
    let any_visible_tab = || connection.with(|mux| mux.tabs.visible(&mux.sites).map(|(tab, _)| tab).next());
    if let Some(tab) = command.target.tab().or_else(any_visible_tab) {
        return run_in_tab(connection, tab, method, &command.params).await;
    }
    let scratch = Scratch::open(&connection.task).await?;
    let outcome = run_in_tab(connection, scratch.tab, method, &command.params).await;
    scratch.close().await;
    outcome
}

async fn run_in_tab(connection: &ClientConnection, tab: TabId, method: CookieMethod, params: &Value) -> Result<Value> {
    let require_access = |cookie: &Value| connection.with(|mux| access::cookies::require_cookie(cookie, &mux.sites));
    let accessible_cookies = |mut result: Value| {
        let Value::Array(mut cookies) = result["cookies"].take() else { return Vec::new() };
        cookies.retain(|cookie| require_access(cookie).is_ok());
        cookies
    };
    match method {
        CookieMethod::GetForUrls => Ok(json!({ "cookies": accessible_cookies(call(tab, method, params).await?) })),
        CookieMethod::GetAll => Ok(json!({ "cookies": accessible_cookies(call(tab, method, &json!({})).await?) })),
        CookieMethod::SetOne | CookieMethod::Delete => {
            require_access(params)?;
            call(tab, method, params).await
        }
        CookieMethod::SetMany => {
            let cookies = params["cookies"].as_array().ok_or_else(|| invalid("`cookies` is a list."))?;
            cookies.iter().try_for_each(require_access)?;
            call(tab, method, &json!({ "cookies": cookies })).await
        }
        CookieMethod::Clear => {
            for mut cookie in accessible_cookies(call(tab, CookieMethod::GetAll, &json!({})).await?) {
                if let Some(fields) = cookie.as_object_mut() {
                    fields.retain(|field, _| KEY_FIELDS.contains(&field.as_str()));
                }
                call(tab, CookieMethod::Delete, &cookie).await?;
            }
            Ok(json!({}))
        }
    }
}

/// The parameters and results stay untyped, because clients may send and expect any of a cookie's fields.
async fn call(tab: TabId, method: CookieMethod, params: &Value) -> Result<Value> {
    let result = platform().send_cdp(tab, None, method.name_in_network_domain(), &RawJson::from_value(params)).await?;
    Ok(result.parse().unwrap_or_default())
}
