//! One step in full, as `tabtrace step` prints it.

use super::{
    problems,
    text::{code, prose},
};
use crate::traces::report::{bodies::ShownBody, details::StepDetails, traffic::is_type_of_page_or_data};

/// How many of a step's requests, and of its messages, are shown with their bodies.
const WITH_BODIES: usize = 6;
const LINES: usize = 30;

pub fn render(step: &StepDetails) -> String {
    let mut facts = Vec::from_iter(step.failure.iter().map(|failure| format!("Did not run: {}", prose(failure))));
    facts.extend(step.effect.iter().map(|effect| format!("{}: {}", effect.name(), prose(effect.words()))));
    facts.extend(step.target.iter().map(|target| format!("Target: {}", code(&target.selector))));
    let page = step.after.as_ref().or(step.before.as_ref());
    facts.extend(page.map(|page| format!("Page: {}, {}", prose(&format!("“{}”", page.title)), code(&page.url))));
    if let Some(effect) = step.after.as_ref().and_then(|after| after.effect.as_ref()) {
        let texts = [("Appeared", &effect.appeared), ("Went", &effect.went)].into_iter().filter(|it| !it.1.is_empty());
        facts.extend(texts.map(|(name, lines)| format!("{name}: {}", code(&lines.join(" | ")))));
    }
    facts.extend(step.problems.iter().take(LINES).map(problems::line));
    let mut blocks = vec![format!("# Step {}: {}", step.number, prose(&step.words)), list(facts)];

    let has_body = |body: &Option<ShownBody>| body.as_ref().is_some_and(|body| !body.text.is_empty());
    let in_full = step.requests.iter().enumerate().filter(|(_, request)| {
        is_type_of_page_or_data(&request.resource_type)
            && (request.is_error || has_body(&request.request_body) || has_body(&request.response_body))
    });
    let in_full: Vec<_> = in_full.map(|(place, _)| place).take(WITH_BODIES).collect();
    blocks.extend((!step.requests.is_empty()).then(|| "## Requests".into()));
    blocks.extend(in_full.iter().flat_map(|&place| problems::request(&step.requests[place])));
    let others = step.requests.iter().enumerate().filter(|(place, _)| !in_full.contains(place)).take(LINES);
    blocks.push(list(
        others.map(|(_, it)| format!("{} {}", code(&format!("{} {}", it.method, it.url)), prose(&it.outcome))),
    ));

    blocks.extend((!step.messages.is_empty()).then(|| "## Messages".into()));
    blocks.extend(step.messages.iter().take(WITH_BODIES).flat_map(problems::message));

    blocks.extend((!step.console.is_empty()).then(|| "## Console".into()));
    let logs = step.console.iter().take(LINES);
    let (errors, others): (Vec<_>, Vec<_>) = logs.partition(|log| ["error", "exception"].contains(&log.level.as_str()));
    blocks.extend(errors.into_iter().flat_map(problems::console));
    blocks.push(list(others.iter().map(|log| format!("{}: {}", prose(&log.level), code(&log.text)))));

    let unlisted = step.left_out
        + (step.requests.len() - in_full.len()).saturating_sub(LINES)
        + step.messages.len().saturating_sub(WITH_BODIES)
        + step.console.len().saturating_sub(LINES);
    blocks.extend((unlisted > 0).then(|| format!("Not listed: {unlisted} more requests, messages or console lines.")));
    super::joined(blocks)
}

fn list(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}
