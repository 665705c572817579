//! The `select` command, which chooses options of a `<select>`.

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, REDACTED, Result,
    drive::{self, Entered},
    payload::{self, Choice},
};

use super::typing::{declare_secret, fill_secrets};
use crate::{
    driver::{
        answers::OptionList,
        queries::{ListOptions, SelectOptions},
        risk,
    },
    recorder::{Recorder, StepAction},
    snapshot::Handle,
    worker::{
        driver::commands::{
            actionability::{RequiredStates, by_selector, wait_until_ready},
            approval::quoted,
            context::{CommandContext, Deadline, DrivenTab, Wait},
            errors::{not_editable, stale_ref},
        },
        errors::invalid,
    },
};

const MAX_LISTED_OPTIONS: usize = 30;

pub async fn select(command: &CommandContext<'_>, input: &drive::Select) -> Result<Entered> {
    let CommandContext { tab, step, approval } = command;
    let element = wait_until_ready(tab, &by_selector(&input.selector), RequiredStates::editable("select")).await?;
    if element.inspection.is_none_or(|inspection| inspection.kind != "select") {
        return Err(not_editable("The element is no <select>. Click it, and then click the option."));
    }
    let list = &element.handle;
    let mut wanted = Vec::new();
    for value in input.value.iter().chain(&input.values) {
        match fill_secrets(tab, list, value).await? {
            Some(filled) => {
                declare_secret(&tab.state, list, &filled.text).await?;
                wanted.push(filled.text);
            }
            None => wanted.push(value.clone()),
        }
    }

    let (options, indices) = wait_for_options(tab, list, &wanted, &input.choices).await?;
    let chosen = choices_at(&options, &indices);
    let mut text = chosen.iter().map(|choice| choice.text.as_str()).collect::<Vec<_>>().join(", ");
    let is_secret = step.set_target(list, |_, is_secret| select_action(&chosen, options.multiple, is_secret)).await?;
    if let Some(need) = risk::of_label(&text).filter(|_| tab.is_run && !is_secret) {
        approval.request_approval(need, &format!("Choose {}", quoted(&text))).await?;
        // Options are chosen by their indices, and the page may have changed the list while the user was asked.
        if choices_at(&tab.sensors.query_element(list, ListOptions {}).await?, &indices) != chosen {
            return Err(stale_ref());
        }
    }
    tab.progress.mark_acted();
    tab.sensors.query_element(list, SelectOptions { indices: indices.clone() }).await?;

    // If the list cannot be read again, the choice has made the page leave, and so was taken.
    let mut differs = false;
    if let Ok(OptionList { options, .. }) = tab.sensors.query_element(list, ListOptions {}).await {
        differs = !indices.iter().all(|&index| options.get(index).is_some_and(|option| option.selected));
        let selected = options.into_iter().filter(|option| option.selected);
        text = selected.map(|option| option.text).collect::<Vec<_>>().join(", ");
    }
    let redact = |recorder: &Recorder| if is_secret { REDACTED.into() } else { recorder.redactor().text(&text) };
    Ok(Entered { value: tab.state.read_recorder(redact).await?, differs })
}

/// Returns the list's options and the indices of the wanted ones. A list often gets its options only after a choice in
/// another list, so this waits for them.
async fn wait_for_options(
    tab: &DrivenTab,
    list: &Handle,
    wanted: &[String],
    choices: &[Choice],
) -> Result<(OptionList, Vec<usize>)> {
    loop {
        let options = tab.sensors.query_element(list, ListOptions {}).await?;
        if wanted.len() + choices.len() != 1 && !options.multiple {
            return Err(invalid("Give one `value`: this list takes one option."));
        }
        let chosen = choices.iter().map(|choice| options.index_of_choice(choice));
        if let Some(indices) =
            wanted.iter().map(|wanted| options.index_of(wanted)).chain(chosen).collect::<Result<_>>()?
        {
            return Ok((options, indices));
        }
        if tab.progress.is_past(Deadline::Element) {
            return Err(tab.state.read_recorder(|recorder| no_such_option(recorder, &options)).await?);
        }
        tab.progress.pause_for_frame(Wait::ListOption).await?;
    }
}

fn choices_at(list: &OptionList, indices: &[usize]) -> Vec<Choice> {
    let options = indices.iter().filter_map(|&index| list.options.get(index));
    options.map(|option| Choice { value: option.value.clone(), text: option.text.clone() }).collect()
}

fn select_action(chosen: &[Choice], is_multiple: bool, redacted: bool) -> StepAction {
    let chosen =
        if redacted { vec![Choice { value: REDACTED.into(), text: REDACTED.into() }] } else { chosen.to_vec() };
    let Choice { value, text } = chosen.first().cloned().unwrap_or_default();
    StepAction::Select(payload::Select { value, text, redacted, chosen: is_multiple.then_some(chosen) })
}

fn no_such_option(recorder: &Recorder, OptionList { options, .. }: &OptionList) -> Error {
    let listed = options.iter().take(MAX_LISTED_OPTIONS);
    let texts: Vec<_> = listed.map(|option| recorder.redactor().text(&option.text)).collect();
    let message = format!("The list has no such option. Of its {}: {}.", options.len(), json!(texts));
    Error::new(ErrorCode::TargetNotFound, message).with_evidence(json!({ "options": texts }))
}
