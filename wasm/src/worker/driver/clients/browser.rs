//! What the debugger refuses an extension: the `Browser` domain, and opening, showing and closing pages.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, cdp::ToClient, wire::ToDaemon};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;

use super::{Asker, Remote, cookies, downloads::Wish, forward::load_failure, invalid, session::Aim, value_of};
use crate::{
    chrome::{self, property, settled},
    driver::{Access, Provenance},
    recorder::{Deed, TabId},
    worker::{
        Worker,
        signals::all_tabs,
        tap::{command, send},
    },
};

/// Whether a page's session leaves this method to the browser's part.
pub fn is_answered_here(method: &str) -> bool {
    method.starts_with("Target.")
        || method.starts_with("Browser.")
        || ["Page.bringToFront", "Page.close"].contains(&method)
        || cookies::METHODS.contains(&method)
}

impl Remote {
    pub(super) fn browser_command(&self, asker: Asker, aim: Aim, method: String, params: JsValue) -> Result<()> {
        let params = value_of(&params);
        if let Some(outcome) = self.hub(|hub| hub.target_command(asker, &aim, &method, &params)) {
            // The loop has to learn which tabs have a client.
            self.tell(|_| ());
            self.hub(|hub| hub.answer(asker, outcome));
            return Ok(());
        }
        let remote = self.clone();
        spawn_local(async move {
            match remote.carry_out(asker, &aim, &method, &params).await.transpose() {
                Some(outcome) => remote.hub(|hub| hub.answer(asker, outcome)),
                None => remote.hub(|hub| hub.answer_unknown(asker, &method)),
            }
            if method == "Browser.close" {
                let reason = Error::new(ErrorCode::Stopped, "The client has closed its connection. The browser stays.");
                let message = ToDaemon::Client { client: asker.client, message: ToClient::Dismissed(reason) };
                remote.hub(|hub| hub.clients.get(&asker.client).map(|client| client.link.send(&message)));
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
                let window = chrome::call::<Value>("tabs.get", (tab()?,)).await?["windowId"].take();
                json!({ "bounds": bounds(&window).await?, "windowId": window })
            }
            "Browser.getWindowBounds" => json!({ "bounds": bounds(&params["windowId"]).await? }),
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
            Access::Ask(origin) => self.ask_person(origin).await?,
            Access::Refused(error, _) => return Err(error),
        }
        self.caller.cancellation.check()?;
        let tab = self.with_waiting(|worker| Box::pin(worker.new_page(None))).await??;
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
            let doing = self.begin_deed(tab, Deed::Navigate(url.into()));
            let answer = command(tab, None, "Page.navigate", json!({ "url": url }));
            spawn_local(async move { doing.end(answer.await.map_or_else(Some, |result| load_failure(&result))) });
        }
        Ok(self.hub(|hub| hub.target(None, &Aim::Page(tab, None)))?.info["targetId"].take())
    }

    /// In the person's browser no tab comes to the front. A driven page behaves as if it were there.
    async fn show_if_launched(&self, tab: TabId) -> Result<()> {
        match self.hub(|hub| hub.reach.is_persons_browser()) {
            true => Ok(()),
            false => chrome::run("tabs.update", (tab, json!({ "active": true }))).await,
        }
    }

    async fn close_target(&self, tab: TabId, may_ask: bool) -> Result<()> {
        self.be_recorded().await?;
        self.look_before_closing(tab).await;
        let give_back = move |worker: &mut Worker| {
            let page = worker.memory.driving.page(tab);
            page.is_some_and(|page| page.provenance == Provenance::Shared).then(|| worker.give_back(tab)).is_some()
        };
        if self.with(give_back).await? {
            return Ok(());
        }
        // The last tab would take the browser with it.
        let others = self.hub(|hub| {
            hub.closing.insert(tab);
            hub.closing.clone()
        });
        if all_tabs().await?.iter().all(|open| others.contains(&open.id)) {
            chrome::run("tabs.create", (json!({ "url": "about:blank" }),)).await?;
        }
        // Unlike the other ways, this one does not let the page ask whether to leave.
        let target = self.hub(|hub| hub.target(None, &Aim::Page(tab, None)))?.info["targetId"].take();
        self.begin_deed(tab, Deed::Close).end(None);
        match may_ask {
            true => send(tab, None, "Page.close", json!({})),
            false => send(tab, None, "Target.closeTarget", json!({ "targetId": target })),
        }
        Ok(())
    }
}

async fn version() -> Value {
    let navigator = property(&js_sys::global(), "navigator");
    let asked = chrome::invoke(&navigator, "userAgentData.getHighEntropyValues", (["uaFullVersion"],));
    let hints = settled(asked.unwrap_or_default()).await.unwrap_or_default();
    let [version, agent] = [property(&hints, "uaFullVersion"), property(&navigator, "userAgent")]
        .map(|text| text.as_string().unwrap_or_default());
    json!({
        "protocolVersion": "1.3", "product": format!("Chrome/{version}"), "revision": "", "userAgent": agent, "jsVersion": "",
    })
}

async fn bounds(window: &Value) -> Result<Value> {
    let it: Value = value_of(&chrome::begin("windows.get", (window,)).await?);
    Ok(
        json!({ "left": it["left"], "top": it["top"], "width": it["width"], "height": it["height"], "windowState": it["state"] }),
    )
}
