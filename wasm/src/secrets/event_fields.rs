//! Says which fields of an event hold Tabtrace's own fixed words, and which hold arbitrary data.
//!
//! Both depend on the event's type and the field's whole path. For example, `reason` is a fixed word in a `session_end`
//! event, but free text among a model's arguments.

#[rustfmt::skip]
const STEPS: &[&str] = &["click", "type", "select", "check", "submit", "key", "upload", "drag", "scroll", "hover", "command", "copy"];
const TARGETS: &[&str] = &["target", "opened_by", "destination"];

/// Whether the field at `path` in the `data` of such an event holds a fixed word that readers of the trace depend on.
/// It is never redacted, even if a secret happens to be "link" or "fetch". Paths omit array indices.
pub fn is_own_word(kind: &str, path: &[&str]) -> bool {
    match (kind, path) {
        (_, [target, "role" | "tag"]) => STEPS.contains(&kind) && TARGETS.contains(target),
        (_, ["before" | "after", "screenshot"] | ["command", "outcome"]) => STEPS.contains(&kind),
        (_, ["before" | "after" | "page", "messages", "tone"] | ["after", "effect", "opened" | "closed"]) => {
            STEPS.contains(&kind) || kind == "session_end"
        }
        ("click", ["button" | "modifiers"])
        | ("check", ["modifiers"])
        | ("type", ["source" | "edit"])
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
        | ("websocket_message" | "event_stream_message", ["request_id"] | ["body", "omitted"])
        | ("console", ["level"])
        | ("dialog" | "run_start" | "final_check", ["kind"])
        | ("question", ["kind" | "outcome"])
        | ("llm_call", ["screenshot"]) => true,
        _ => false,
    }
}

/// Whether even the keys of the object at `path` are chosen by a model, a harness or a page.
pub fn is_free_form(path: &[&str]) -> bool {
    matches!(path, ["arguments" | "extracted_data" | "headers", ..] | ["command", "arguments", ..])
        || are_attributes(path)
}

pub(super) fn are_attributes(path: &[&str]) -> bool {
    matches!(path, [target, "attributes", ..] if TARGETS.contains(target))
}

/// Whether `path` is a target's attribute whose values are defined by HTML.
pub(super) fn is_html_word(path: &[&str]) -> bool {
    matches!(path, [target, "attributes", "type" | "autocomplete" | "method"] if TARGETS.contains(target))
}
