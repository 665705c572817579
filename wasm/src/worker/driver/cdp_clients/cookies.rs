//! Cookies, of the sites that are within reach and of no others.

use serde_json::{Value, json};
use tabtrace_schema::Result;

use super::{session::Aim, value_of};
use crate::recorder::TabId;
use crate::{
    worker::driver::commands::{Scratch, command},
    worker::driver::tasks::TaskHandle,
    worker::errors::invalid,
};

pub const METHODS: &[&str] = &[
    "Network.clearBrowserCookies",
    "Network.deleteCookies",
    "Network.getAllCookies",
    "Network.getCookies",
    "Network.setCookie",
    "Network.setCookies",
    "Storage.clearCookies",
    "Storage.getCookies",
    "Storage.setCookies",
];

impl TaskHandle {
    pub(super) async fn cookie_command(&self, aim: &Aim, method: &str, params: &Value) -> Result<Value> {
        self.be_recorded().await?;
        // The jar is the profile's, and any tab's debugger reaches it.
        if let Some(tab) =
            aim.tab().or_else(|| self.hub(|hub| hub.pages.iter().copied().find(|&tab| hub.is_shown(tab))))
        {
            return self.reach_cookies(tab, method, params).await;
        }
        let scratch = Scratch::open(self).await?;
        let outcome = self.reach_cookies(scratch.tab, method, params).await;
        scratch.close().await;
        outcome
    }

    async fn reach_cookies(&self, tab: TabId, method: &str, params: &Value) -> Result<Value> {
        let call = async |method: &str, params| command(tab, None, method, params).await.map(|it| value_of(&it));
        let list = async |method: &str, params| -> Result<Vec<Value>> {
            let Value::Array(mut cookies) = call(method, params).await?["cookies"].take() else {
                return Ok(Vec::new());
            };
            self.hub(|hub| cookies.retain(|cookie| hub.reach.require_cookie(cookie).is_ok()));
            Ok(cookies)
        };
        match method {
            "Network.getCookies" => Ok(json!({ "cookies": list(method, params.clone()).await? })),
            "Network.getAllCookies" | "Storage.getCookies" => {
                Ok(json!({ "cookies": list("Network.getAllCookies", json!({})).await? }))
            }
            "Network.setCookie" | "Network.deleteCookies" => {
                self.hub(|hub| hub.reach.require_cookie(params))?;
                call(method, params.clone()).await
            }
            "Network.setCookies" | "Storage.setCookies" => {
                let cookies = params["cookies"].as_array().ok_or_else(|| invalid("`cookies` is a list."))?;
                self.hub(|hub| cookies.iter().try_for_each(|cookie| hub.reach.require_cookie(cookie)))?;
                call("Network.setCookies", json!({ "cookies": cookies })).await
            }
            _ => {
                for mut cookie in list("Network.getAllCookies", json!({})).await? {
                    let is_key = |field: &str| ["name", "domain", "path", "partitionKey"].contains(&field);
                    cookie.as_object_mut().into_iter().for_each(|fields| fields.retain(|field, _| is_key(field)));
                    call("Network.deleteCookies", cookie).await?;
                }
                Ok(json!({}))
            }
        }
    }
}
