//! Which parts of an event are Tabtrace's own words, and which are anybody's. Both go by the event's type and the whole
//! path: a `reason` is ours in a `session_end`, and a model's among its arguments.

#[rustfmt::skip]
const STEPS: &[&str] = &["click", "type", "select", "check", "submit", "key", "upload", "drag", "scroll", "hover", "command"];
const TARGETS: &[&str] = &["target", "opened_by", "destination"];

/// Whether readers depend on the value at `path` in the `data` of such an event. It stays even if a secret happens to
/// be "link" or "fetch". A path has no indices of arrays.
pub fn is_own_word(kind: &str, path: &[&str]) -> bool {
    match (kind, path) {
        (_, [target, "role" | "tag"]) => STEPS.contains(&kind) && TARGETS.contains(target),
        (_, ["before" | "after", "screenshot"] | ["command", "outcome"]) => STEPS.contains(&kind),
        ("click", ["button" | "modifiers"])
        | ("type", ["source"])
        | ("session_start", ["recorder"])
        | ("session_end" | "run_result", ["status" | "reason"])
        | ("pause", ["reason"])
        | ("nav", ["trigger"])
        | ("antibot_detected", ["vendor" | "state" | "evidence"])
        | ("gap", ["cause"])
        | ("network_request" | "network_response" | "network_failed", ["request_id" | "method" | "resource_type"])
        | ("network_request" | "network_response", ["body", "omitted"])
        | ("network_response", ["protocol"])
        | ("websocket_open" | "websocket_close", ["request_id"])
        | ("console", ["level"])
        | ("dialog" | "run_start" | "final_check", ["kind"])
        | ("question", ["kind" | "outcome"])
        | ("llm_call", ["screenshot"]) => true,
        _ => false,
    }
}

/// Whether a model, a harness or a page chose even the keys of the object at `path`.
pub fn is_free_form(path: &[&str]) -> bool {
    matches!(path, ["arguments" | "extracted_data" | "headers", ..] | ["command", "arguments", ..])
        || are_attributes(path)
}

pub(super) fn are_attributes(path: &[&str]) -> bool {
    matches!(path, [target, "attributes", ..] if TARGETS.contains(target))
}

/// Whether it is an attribute of a target whose values come from HTML's vocabulary.
pub(super) fn is_html_word(path: &[&str]) -> bool {
    matches!(path, [target, "attributes", "type" | "autocomplete" | "method"] if TARGETS.contains(target))
}
