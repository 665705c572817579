//! Chat completions, as OpenAI, llama.cpp, Ollama and vLLM serve them.

use serde_json::{Value, json};
use tabtrace_schema::run::Tokens;

use super::{Conversation, ConversationTurn, MAX_REPLY_TOKENS, Reply, Stop, ToolCall};

pub fn request(model: &str, conversation: &Conversation) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": conversation.system })];
    for turn in &conversation.turns {
        match turn {
            ConversationTurn::Assistant(message) => messages.push(message.clone()),
            ConversationTurn::User { results, text, jpegs } => {
                messages.extend(
                    results
                        .iter()
                        .map(|result| json!({ "role": "tool", "tool_call_id": result.id, "content": result.text })),
                );
                let picture = jpegs.iter().map(|data| json!({ "type": "image_url", "image_url": { "url": format!("data:image/jpeg;base64,{data}") } }));
                let parts: Vec<_> =
                    picture.chain((!text.is_empty()).then(|| json!({ "type": "text", "text": text }))).collect();
                messages.extend((!parts.is_empty()).then(|| json!({ "role": "user", "content": parts })));
            }
        }
    }
    let tools = conversation.tools.iter().map(|tool| {
        json!({ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.schema } })
    });
    json!({ "model": model, "max_completion_tokens": MAX_REPLY_TOKENS, "tools": tools.collect::<Value>(), "messages": messages })
}

pub fn reply(mut body: Value) -> Option<Reply> {
    let mut message = body.pointer_mut("/choices/0/message").filter(|message| message.is_object())?.take();
    let mut calls = Vec::new();
    for (at, call) in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
        let name = call["function"]["name"].as_str()?.to_owned();
        let input = match &call["function"]["arguments"] {
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            other => other.clone(),
        };
        // Some servers give a call no id, and some refuse a history in which a call's arguments are not JSON.
        let id = call["id"].as_str().filter(|id| !id.is_empty()).map_or_else(|| format!("call_{at}"), String::from);
        call["id"] = id.as_str().into();
        if !input.is_object() {
            call["function"]["arguments"] = "{}".into();
        }
        calls.push(ToolCall { id, name, input });
    }
    let text = message["content"].as_str().unwrap_or_default().to_owned();
    let stop_reason = body["choices"][0]["finish_reason"].as_str().map(String::from);
    let stop = match (stop_reason.as_deref(), message["refusal"].as_str().filter(|refusal| !refusal.is_empty())) {
        (_, Some(refusal)) => Stop::Refused(refusal.into()),
        (Some("content_filter"), _) => Stop::Refused(text.clone()),
        (Some("length"), _) => Stop::CutOff,
        _ => Stop::Whole,
    };
    let usage = &body["usage"];
    let cache_read = usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0);
    let tokens = usage["prompt_tokens"].as_u64().map(|prompt| Tokens {
        input: prompt.saturating_sub(cache_read),
        cache_write: 0,
        cache_read,
        output: usage["completion_tokens"].as_u64().unwrap_or(0),
    });
    Some(Reply { turn: ConversationTurn::Assistant(message), text, calls, stop, stop_reason, tokens })
}
