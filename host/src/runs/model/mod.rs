//! The client for a model, through Anthropic's Messages API or an OpenAI-compatible server.

mod anthropic;
mod endpoint;
mod http;
pub mod login;
mod openai;

use std::time::{Duration, Instant};

use serde_json::Value;
use tabtrace_schema::{
    ModelFailure,
    run::{LlmCall, Tokens},
};

pub use self::endpoint::Endpoint;
use crate::{
    base::{
        config::{Config, agent::Provider, prices::Price},
        error::Result,
    },
    runs::call::Call,
};

/// Thinking counts towards this limit. A much larger reply would have to be streamed.
const MAX_REPLY_TOKENS: u32 = 16_000;
/// These two estimate the tokens when a server reports no usage.
const BYTES_A_TOKEN: usize = 4;
const TOKENS_A_PICTURE: u64 = 1500;

pub struct Model {
    pub name: String,
    pub price: Option<Price>,
    endpoint: Endpoint,
    client: reqwest::Client,
}

/// A conversation is append-only, because a model's thinking blocks are valid only while everything before them is
/// unchanged.
#[derive(Default)]
pub struct Conversation {
    pub system: String,
    pub tools: Vec<Tool>,
    pub turns: Vec<ConversationTurn>,
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

pub enum ConversationTurn {
    User {
        results: Vec<ToolResult>,
        text: String,
        jpegs: Vec<String>,
    },
    /// The reply exactly as the server sent it.
    Assistant(Value),
}

#[derive(Clone)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The arguments, or a string if they were not valid JSON.
    pub input: Value,
}

pub struct Reply {
    pub turn: ConversationTurn,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    stop_reason: Option<String>,
    tokens: Option<Tokens>,
}

#[derive(Debug, PartialEq)]
pub enum Stop {
    Whole,
    /// The reply hit the length limit, so its last tool call may be incomplete.
    CutOff,
    /// The server marked the reply as invalid, so none of its tool calls may be run.
    Void,
    Refused(String),
}

/// Why there is no reply.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Becomes the reason in the `session_end` event.
    pub reason: ModelFailure,
    pub message: String,
}

impl Model {
    /// Chooses the model from the settings of the caller's shell, or else from the stored login.
    pub fn for_call(call: &Call, config: &Config, provider: Option<Provider>, name: Option<String>) -> Result<Self> {
        let variables = call.shell.as_ref().map(|shell| shell.variables.clone()).unwrap_or_default();
        let stored = login::load(&call.daemon.home)?;
        let endpoint = Endpoint::choose(provider.or(config.agent.provider), &variables, stored.as_ref())?;
        let stored_name = stored.filter(|login| login.is_for(&endpoint)).and_then(|login| login.model);
        let name = name
            .or(config.agent.model.clone())
            .or(stored_name)
            .map_or_else(|| endpoint.provider.default_model(), Ok)?;
        Ok(Self { price: config.prices.of(&name), name, client: endpoint.client()?, endpoint })
    }

    /// Whether there is a key, or the server may need none, as is usual for a local server.
    pub fn has_key(&self) -> bool {
        self.endpoint.missing_key().is_none()
    }

    /// Returns the reply, and the event for the trace. Each request gets `request_timeout`, and no retry starts after
    /// `time_left`.
    pub async fn ask(
        &self,
        conversation: &Conversation,
        request_timeout: Duration,
        time_left: Duration,
    ) -> (std::result::Result<Reply, Failure>, LlmCall) {
        let (body, read): (_, fn(Value) -> Option<Reply>) = match self.endpoint.provider {
            Provider::Anthropic => (anthropic::request(&self.name, conversation), anthropic::reply),
            Provider::Openai => (openai::request(&self.name, conversation), openai::reply),
        };
        let (began, mut attempts) = (Instant::now(), 0);
        let answer =
            http::post(&self.client, &self.endpoint, body.to_string(), request_timeout, time_left, &mut attempts).await;
        let reply = answer.and_then(|answer| read(answer).ok_or_else(|| http::malformed(&self.endpoint)));
        let tokens = reply
            .as_ref()
            .map(|reply| reply.tokens.unwrap_or_else(|| estimate(conversation, reply)))
            .unwrap_or_default();
        let call = LlmCall {
            model: self.name.clone(),
            tokens,
            cost_usd: self.price.map(|price| price.of(&tokens)),
            duration_ms: began.elapsed().as_millis() as u64,
            attempts,
            stop_reason: reply.as_ref().ok().and_then(|reply| reply.stop_reason.clone()),
            text: reply.as_ref().map(|reply| reply.text.clone()).unwrap_or_default(),
            error: reply.as_ref().err().map(|failure| failure.message.clone()),
            ..LlmCall::default()
        };
        (reply, call)
    }
}

fn estimate(conversation: &Conversation, reply: &Reply) -> Tokens {
    let of_bytes = |bytes: usize| (bytes / BYTES_A_TOKEN) as u64;
    let of_turn = |turn: &ConversationTurn| match turn {
        ConversationTurn::Assistant(message) => of_bytes(message.to_string().len()),
        ConversationTurn::User { results, text, jpegs } => {
            let bytes = text.len() + results.iter().map(|result| result.text.len()).sum::<usize>();
            of_bytes(bytes) + jpegs.len() as u64 * TOKENS_A_PICTURE
        }
    };
    let tools: usize =
        conversation.tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len()).sum();
    let input = of_bytes(conversation.system.len() + tools) + conversation.turns.iter().map(of_turn).sum::<u64>();
    Tokens { input, output: of_turn(&reply.turn), ..Tokens::default() }
}
