//! Which commands a client may send to a visible page, and what it may see of their results.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result};

use super::{
    SiteAccess,
    frames::{require_context, require_target},
};
use crate::{
    cdp::{methods::MethodKind, special_methods::PageMethod},
    platform::RawJson,
    worker::{
        driver::cdp_clients::{page_commands::ForwardedCommand, tab_targets::TabTargets},
        errors::invalid,
    },
};

/// The parameters that name a script context, and those that name an object in one.
const CONTEXT_FIELDS: &[&str] = &["contextId", "executionContextId", "uniqueContextId"];
const OBJECT_FIELDS: &[&str] = &["objectId", "promiseObjectId", "prototypeObjectId", "errorObjectId"];

/// Refuses the command, or changes its parameters so that it is harmless. A setup command is never refused.
pub fn check(command: &mut ForwardedCommand, targets: &TabTargets, sites: &SiteAccess, is_paused: bool) -> Result<()> {
    let target_access = require_target(command.child.as_deref(), targets, sites);
    let is_target_accessible = target_access.is_ok();
    if command.kind == MethodKind::PageUse {
        target_access?;
        require_named_contexts(command, targets, sites)?;
    }
    match command.special_method() {
        Some(PageMethod::AddInitScript) => {
            if !is_target_accessible {
                command.set_param("source", "");
            }
            if is_paused {
                command.set_param("runImmediately", false);
            }
        }
        // The misspelling is the protocol's.
        Some(PageMethod::CreateIsolatedWorld) if !sites.is_unrestricted() => {
            command.set_param("grantUniveralAccess", false);
        }
        Some(PageMethod::DispatchKeyOrMouseEvent) if sites.is_users_browser() && can_paste(&command.parse_params()) => {
            return Err(Error::new(
                ErrorCode::NotPermitted,
                "That can paste, and the person's clipboard is not open to callers. Type the text, or use Control and a \
                 click.",
            ));
        }
        // The archive contains the markup of every frame.
        Some(PageMethod::CaptureArchive) => {
            for child in targets.children() {
                require_target(Some(&child.session), targets, sites)?;
            }
        }
        Some(PageMethod::ReadNetworkBody) if !sites.is_unrestricted() => {
            let url = targets.request_url(&command.params.text("requestId"));
            sites.require(url.ok_or_else(|| invalid("No resource with given identifier found"))?)?;
        }
        Some(PageMethod::UseDomStorage) => {
            sites.require(&command.params.text("storageId.securityOrigin").to_lowercase())?;
            sites.require(&command.params.text("storageId.storageKey").to_lowercase())?;
        }
        _ => {}
    }
    Ok(())
}

fn require_named_contexts(command: &ForwardedCommand, targets: &TabTargets, sites: &SiteAccess) -> Result<()> {
    let contexts = || targets.contexts(command.child.as_deref());
    for value in CONTEXT_FIELDS.iter().map(|field| command.params.get(field)).filter(|value| !value.is_missing()) {
        let id = value.parse::<f64>().ok();
        let unique_id = value.as_string();
        let context = contexts().rfind(|it| Some(it.id as f64) == id || Some(&it.unique_id) == unique_id.as_ref());
        require_context(context.ok_or_else(|| invalid("Cannot find context with specified id"))?, targets, sites)?;
    }
    for object_id in OBJECT_FIELDS.iter().map(|field| command.params.text(field)).filter(|id| !id.is_empty()) {
        // The second of an object id's dotted parts is its context's id. Chrome accepts more ways to write a number than
        // this does, so an id that cannot be parsed here has to be refused.
        let id = object_id.split('.').nth(1).and_then(|id| id.parse::<i32>().ok());
        let id = id.ok_or_else(|| invalid("Invalid remote object id"))?;
        if let Some(context) = contexts().rfind(|context| context.id == i64::from(id)) {
            require_context(context, targets, sites)?;
        }
    }
    Ok(())
}

/// Takes the parameters of a key or mouse event. On Linux the middle button pastes.
fn can_paste(event: &Value) -> bool {
    const CONTROL_OR_META: i64 = 2 | 4;
    const SHIFT: i64 = 8;
    let is_key = |name: &str, code: &str, virtual_key_code: u64| {
        event["key"].as_str().is_some_and(|key| key.eq_ignore_ascii_case(name))
            || event["code"] == code
            || event["windowsVirtualKeyCode"] == virtual_key_code
    };
    let modifiers = event["modifiers"].as_i64().unwrap_or_default();
    event["commands"].to_string().to_lowercase().contains("paste")
        || event["button"] == "middle"
        || (is_key("v", "KeyV", 86) && modifiers & CONTROL_OR_META != 0)
        || (is_key("Insert", "Insert", 45) && modifiers & SHIFT != 0)
}

/// Takes the result of `Page.getNavigationHistory`. A tab that the user has shared may have been to inaccessible sites.
pub fn mask_history(result: &RawJson, sites: &SiteAccess) -> Value {
    let mut history: Value = result.parse().unwrap_or_default();
    for entry in history["entries"].as_array_mut().into_iter().flatten() {
        if !sites.allows(entry["url"].as_str().unwrap_or_default()) {
            for field in ["url", "userTypedURL", "title"] {
                entry[field] = json!("");
            }
        }
    }
    history
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_is_recognised_by_any_of_its_names() {
        for (event, expected) in [
            (json!({ "key": "V", "modifiers": 10 }), true),
            (json!({ "windowsVirtualKeyCode": 45, "modifiers": 8 }), true),
            (json!({ "key": "a", "commands": ["PasteAndMatchStyle"] }), true),
            (json!({ "key": "v", "modifiers": -14 }), true),
            (json!({ "type": "mouseReleased", "button": "middle" }), true),
            (json!({ "type": "mouseReleased", "button": "left", "modifiers": 2 }), false),
            (json!({ "key": "V", "code": "KeyV", "modifiers": 8 }), false),
            (json!({ "key": "a", "modifiers": 2, "commands": ["selectAll"] }), false),
        ] {
            assert_eq!(can_paste(&event), expected, "{event}");
        }
    }
}
