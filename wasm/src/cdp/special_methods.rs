//! The methods of a client that Tabtrace does more with than check them against the allow-list and forward them.

/// A method that Tabtrace answers itself, because Chrome does not allow it to an extension or because it concerns more
/// than one page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BrowserMethod {
    ActivatePage,
    CloseBrowser,
    ClosePage,
    CloseTarget,
    Cookies(CookieMethod),
    CreateTarget,
    GetVersion,
    GetWindowBounds,
    GetWindowForTarget,
    RunIfWaitingForDebugger,
    SetDownloadBehavior,
}

/// The methods of the `Target` domain that Tabtrace answers at once, from what it knows of the targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetMethod {
    AttachToBrowserTarget,
    AttachToTarget,
    DetachFromTarget,
    GetBrowserContexts,
    GetTargetInfo,
    GetTargets,
    SetAutoAttach,
    SetDiscoverTargets,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CookieMethod {
    Clear,
    Delete,
    GetAll,
    GetForUrls,
    SetMany,
    SetOne,
}

/// A method on the allow-list that has an access check of its own, or that affects the tab's other users.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageMethod {
    AcknowledgeScreencastFrame,
    AddBinding,
    AddInitScript,
    CaptureArchive,
    CreateIsolatedWorld,
    DisableDomain,
    DispatchKeyOrMouseEvent,
    EnableDomain,
    EnableRuntime,
    Fetch(FetchMethod),
    GetNavigationHistory,
    Navigate,
    ReadNetworkBody,
    RemoveBinding,
    RemoveInitScript,
    RunIfWaitingForDebugger,
    SetFocusEmulation,
    SetFontFamilies,
    StartScreencast,
    StopScreencast,
    UseDomStorage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FetchMethod {
    ContinueRequest,
    ContinueWithAuth,
    Disable,
    Enable,
    Fail,
    ReadBody,
    Respond,
}

impl BrowserMethod {
    pub fn of(method: &str, is_sent_to_page: bool) -> Option<Self> {
        Some(match method {
            "Browser.close" => Self::CloseBrowser,
            "Browser.getVersion" => Self::GetVersion,
            "Browser.getWindowBounds" => Self::GetWindowBounds,
            "Browser.getWindowForTarget" => Self::GetWindowForTarget,
            "Browser.setDownloadBehavior" => Self::SetDownloadBehavior,
            "Network.clearBrowserCookies" | "Storage.clearCookies" => Self::Cookies(CookieMethod::Clear),
            "Network.deleteCookies" => Self::Cookies(CookieMethod::Delete),
            "Network.getAllCookies" | "Storage.getCookies" => Self::Cookies(CookieMethod::GetAll),
            "Network.getCookies" => Self::Cookies(CookieMethod::GetForUrls),
            "Network.setCookie" => Self::Cookies(CookieMethod::SetOne),
            "Network.setCookies" | "Storage.setCookies" => Self::Cookies(CookieMethod::SetMany),
            "Page.bringToFront" | "Target.activateTarget" => Self::ActivatePage,
            "Page.close" => Self::ClosePage,
            "Runtime.runIfWaitingForDebugger" if !is_sent_to_page => Self::RunIfWaitingForDebugger,
            "Target.closeTarget" => Self::CloseTarget,
            "Target.createTarget" => Self::CreateTarget,
            _ => return None,
        })
    }
}

impl TargetMethod {
    pub fn of(method: &str) -> Option<Self> {
        Some(match method {
            "Target.attachToBrowserTarget" => Self::AttachToBrowserTarget,
            "Target.attachToTarget" => Self::AttachToTarget,
            "Target.detachFromTarget" => Self::DetachFromTarget,
            "Target.getBrowserContexts" => Self::GetBrowserContexts,
            "Target.getTargetInfo" => Self::GetTargetInfo,
            "Target.getTargets" => Self::GetTargets,
            "Target.setAutoAttach" => Self::SetAutoAttach,
            "Target.setDiscoverTargets" => Self::SetDiscoverTargets,
            _ => return None,
        })
    }
}

impl CookieMethod {
    /// A tab's debugger session has the `Network` domain's cookie methods, but not the `Storage` domain's.
    pub fn name_in_network_domain(self) -> &'static str {
        match self {
            Self::Clear => "Network.clearBrowserCookies",
            Self::Delete => "Network.deleteCookies",
            Self::GetAll => "Network.getAllCookies",
            Self::GetForUrls => "Network.getCookies",
            Self::SetMany => "Network.setCookies",
            Self::SetOne => "Network.setCookie",
        }
    }
}

impl PageMethod {
    pub fn of(method: &str) -> Option<Self> {
        Some(match method {
            // Both of these enable the `DOM` domain as a side effect.
            "DOM.getDocument" | "DOM.getFlattenedDocument" => Self::EnableDomain,
            "Emulation.setFocusEmulationEnabled" => Self::SetFocusEmulation,
            "Fetch.continueRequest" => Self::Fetch(FetchMethod::ContinueRequest),
            "Fetch.continueResponse" | "Fetch.fulfillRequest" => Self::Fetch(FetchMethod::Respond),
            "Fetch.continueWithAuth" => Self::Fetch(FetchMethod::ContinueWithAuth),
            "Fetch.disable" => Self::Fetch(FetchMethod::Disable),
            "Fetch.enable" => Self::Fetch(FetchMethod::Enable),
            "Fetch.failRequest" => Self::Fetch(FetchMethod::Fail),
            "Fetch.getResponseBody" | "Fetch.takeResponseBodyAsStream" => Self::Fetch(FetchMethod::ReadBody),
            "Input.dispatchKeyEvent" | "Input.dispatchMouseEvent" => Self::DispatchKeyOrMouseEvent,
            "Network.getRequestPostData" | "Network.getResponseBody" => Self::ReadNetworkBody,
            "Page.addScriptToEvaluateOnNewDocument" => Self::AddInitScript,
            "Page.captureSnapshot" => Self::CaptureArchive,
            "Page.createIsolatedWorld" => Self::CreateIsolatedWorld,
            "Page.getNavigationHistory" => Self::GetNavigationHistory,
            "Page.navigate" => Self::Navigate,
            "Page.removeScriptToEvaluateOnNewDocument" => Self::RemoveInitScript,
            "Page.screencastFrameAck" => Self::AcknowledgeScreencastFrame,
            "Page.setFontFamilies" => Self::SetFontFamilies,
            "Page.startScreencast" => Self::StartScreencast,
            "Page.stopScreencast" => Self::StopScreencast,
            "Runtime.addBinding" => Self::AddBinding,
            "Runtime.enable" => Self::EnableRuntime,
            "Runtime.removeBinding" => Self::RemoveBinding,
            "Runtime.runIfWaitingForDebugger" => Self::RunIfWaitingForDebugger,
            _ if method.ends_with(".enable") => Self::EnableDomain,
            _ if method.ends_with(".disable") => Self::DisableDomain,
            _ if method.starts_with("DOMStorage.") => Self::UseDomStorage,
            _ => return None,
        })
    }
}

impl FetchMethod {
    /// True if the method ends a request's pause.
    pub fn resumes_request(self) -> bool {
        matches!(self, Self::ContinueRequest | Self::ContinueWithAuth | Self::Fail | Self::Respond)
    }
}
