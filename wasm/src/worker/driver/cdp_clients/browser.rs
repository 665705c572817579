//! What the debugger refuses an extension: the `Browser` domain, and opening, showing and closing pages.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, cdp::ToClient, wire::ToDaemon};

use super::{Asker, cookies, downloads::Wish, forward::load_failure, session::Aim, value_of};
use crate::{
    driver::{Access, Provenance},
    recorder::{Deed, TabId},
};
use crate::{
    platform::{BrowserVersion, RawJson, TabPlacement, Window, WindowId, platform, spawn},
    worker::WorkerState,
    worker::driver::client_actions::ActionInFlight,
    worker::driver::commands::{command, send},
    worker::driver::tasks::TaskHandle,
    worker::driver::{final_probe, page_table, permission},
    worker::errors::invalid,
};

/// Whether a page's session leaves this method to the browser's part.
pub fn is_answered_here(method: &str) -> bool {
    method.starts_with("Target.")
        || method.starts_with("Browser.")
        || ["Page.bringToFront", "Page.close"].contains(&method)
        || cookies::METHODS.contains(&method)
}

impl TaskHandle {
    pub(super) fn browser_command(&self, asker: Asker, aim: Aim, method: String, params: RawJson) -> Result<()> {
        let params = value_of(&params);
        if let Some(outcome) = self.hub(|hub| hub.target_command(asker, &aim, &method, &params)) {
            // The loop has to learn which tabs have a client.
            self.request_reconcile();
            self.hub(|hub| hub.answer(asker, outcome));
            return Ok(());
        }
        let task = self.clone();
        spawn(async move {
            match task.carry_out(asker, &aim, &method, &params).await.transpose() {
                Some(outcome) => task.hub(|hub| hub.answer(asker, outcome)),
                None => task.hub(|hub| hub.answer_unknown(asker, &method)),
            }
            if method == "Browser.close" {
                let reason = Error::new(ErrorCode::Stopped, "The client has closed its connection. The browser stays.");
                let message = ToDaemon::Client { client: asker.client, message: ToClient::Dismissed(reason) };
                task.hub(|hub| hub.clients.get(&asker.client).map(|client| client.link.send(&message)));
            }
        });
        Ok(())
    }

    /// None for a method that there is not.
    async fn carry_out(&self, asker: Asker, aim: &Aim, method: &str, params: &Value) -> Result<Option<Value>> {
        let tab = || {
            let target = self.hub(|hub| hub.target(params["targetId"].as_str(), aim))?;
            match target.aim {
                Aim::Tab(tab) | Aim::Page(tab, None) => Ok(tab),
                _ => Err(invalid("That target is no page.")),
            }
        };
        Ok(Some(match method {
            "Browser.close" | "Runtime.runIfWaitingForDebugger" => json!({}),
            "Browser.getVersion" => version().await,
            "Browser.getWindowForTarget" => {
                let window = platform().tab_details(tab()?).await?.window_id;
                json!({ "bounds": bounds(window).await?, "windowId": window })
            }
            "Browser.getWindowBounds" => {
                json!({ "bounds": bounds(params["windowId"].as_i64().ok_or_else(|| invalid("`windowId` has to be an integer."))?).await? })
            }
            "Browser.setDownloadBehavior" => {
                let wish = Wish::read(params)?;
                self.hub(|hub| hub.change(asker.key, |session| session.downloads = wish));
                json!({})
            }
            "Target.createTarget" => json!({ "targetId": self.open_target(params).await? }),
            "Target.activateTarget" | "Page.bringToFront" => {
                let tab = tab()?;
                self.be_recorded().await?;
                self.show_if_launched(tab).await?;
                json!({})
            }
            "Target.closeTarget" | "Page.close" => {
                self.close_target(tab()?, method == "Page.close").await?;
                if method == "Page.close" { json!({}) } else { json!({ "success": true }) }
            }
            _ if cookies::METHODS.contains(&method) => self.cookie_command(aim, method, params).await?,
            _ => return Ok(None),
        }))
    }

    async fn open_target(&self, params: &Value) -> Result<Value> {
        let url = params["url"].as_str().filter(|url| !url.is_empty()).unwrap_or("about:blank");
        self.be_recorded().await?;
        match self.hub(|hub| hub.reach.access(url)) {
            Access::Open => {}
            Access::Ask(origin) => permission::request_origin(self, &origin).await?,
            Access::Refused(error, _) => return Err(error),
        }
        self.caller.cancellation.check()?;
        let tab = self.with_state_async(async |state| page_table::open_tab(&mut state.recording, None).await).await??;
        if params["background"] != true {
            self.show_if_launched(tab).await?;
        }
        if !self.until(|hub| hub.is_shown(tab)).await {
            let message = "The debugger could not be attached to the new page. Try again.";
            return Err(Error::new(ErrorCode::DebuggerUnavailable, message));
        }
        // Only now, so that the policy sees its redirects.
        if url != "about:blank" {
            self.caller.cancellation.check()?;
            let doing = ActionInFlight::begin(self, tab, Deed::Navigate(url.into()));
            let answer = command(tab, None, "Page.navigate", json!({ "url": url }));
            spawn(async move { doing.end(answer.await.map_or_else(Some, |result| load_failure(&result))) });
        }
        Ok(self.hub(|hub| hub.target(None, &Aim::Page(tab, None)))?.info["targetId"].take())
    }

    /// In the person's browser no tab comes to the front. A driven page behaves as if it were there.
    async fn show_if_launched(&self, tab: TabId) -> Result<()> {
        match self.hub(|hub| hub.reach.is_persons_browser()) {
            true => Ok(()),
            false => platform().activate_tab(tab).await.map(drop),
        }
    }

    async fn close_target(&self, tab: TabId, may_ask: bool) -> Result<()> {
        self.be_recorded().await?;
        final_probe::probe_closing_tab(self, tab).await;
        let give_back = move |worker: &mut WorkerState| {
            let page = worker.recording.session.driving.page(tab);
            page.is_some_and(|page| page.provenance == Provenance::Shared)
                .then(|| worker.driver.pages.give_back(&mut worker.recording, tab))
                .is_some()
        };
        if self.with_state(give_back).await? {
            return Ok(());
        }
        // The last tab would take the browser with it.
        let others = self.hub(|hub| {
            hub.closing.insert(tab);
            hub.closing.clone()
        });
        if platform().all_tabs().await?.iter().all(|open| others.contains(&open.id)) {
            platform().create_tab("about:blank", TabPlacement::Foreground).await?;
        }
        // Unlike the other ways, this one does not let the page ask whether to leave.
        let target = self.hub(|hub| hub.target(None, &Aim::Page(tab, None)))?.info["targetId"].take();
        ActionInFlight::begin(self, tab, Deed::Close).end(None);
        match may_ask {
            true => send(tab, None, "Page.close", json!({})),
            false => send(tab, None, "Target.closeTarget", json!({ "targetId": target })),
        }
        Ok(())
    }
}

async fn version() -> Value {
    let BrowserVersion { full_version, user_agent } = platform().browser_version().await;
    json!({
        "protocolVersion": "1.3", "product": format!("Chrome/{full_version}"), "revision": "", "userAgent": user_agent,
        "jsVersion": "",
    })
}

async fn bounds(window: WindowId) -> Result<Value> {
    let Window { left, top, width, height, state, .. } = platform().window(window).await?;
    Ok(json!({ "left": left, "top": top, "width": width, "height": height, "windowState": state }))
}
