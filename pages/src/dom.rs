//! The few DOM operations that the extension's pages need. Text is only ever inserted as text, never parsed as markup.

use wasm_bindgen::prelude::*;
use web_sys::{Document, Element, Event, EventTarget, HtmlElement, HtmlTemplateElement};

pub fn document() -> Document {
    web_sys::window().and_then(|window| window.document()).expect_throw("the popup has no document")
}

/// Returns an element of the page. Its HTML is built together with this code, so a missing element is a bug.
pub fn by_id<T: JsCast>(id: &str) -> T {
    document().get_element_by_id(id).and_then(|element| element.dyn_into().ok()).expect_throw(id)
}

pub fn element(id: &str) -> HtmlElement {
    by_id(id)
}

pub fn within(parent: &Element, selector: &str) -> HtmlElement {
    parent.query_selector(selector).ok().flatten().expect_throw(selector).unchecked_into()
}

pub fn append(parent: &Element, tag: &str) -> Element {
    let child = document().create_element(tag).expect_throw(tag);
    parent.append_child(&child).expect_throw(tag);
    child
}

/// Appends a copy of the element in the `<template>` with this id.
pub fn append_template(parent: &Element, id: &str) -> Element {
    let content = by_id::<HtmlTemplateElement>(id).content().first_element_child();
    let copy = content.and_then(|content| parent.append_child(&content.clone_node_with_deep(true).ok()?).ok());
    copy.expect_throw(id).unchecked_into()
}

pub fn set_disabled(id: &str, is_disabled: bool) {
    let _ = element(id).toggle_attribute_with_force("disabled", is_disabled);
}

/// Sets the text only if it differs, so that a selection survives and a live region is not announced again.
pub fn set_text(element: &Element, text: &str) {
    if element.text_content().as_deref() != Some(text) {
        element.set_text_content(Some(text));
    }
}

/// Sets one of our own messages, rendering the parts between backticks as code.
pub fn set_sentence(element: &Element, sentence: &str) {
    if element.text_content() != Some(sentence.replace('`', "")) {
        element.set_text_content(None);
        for (part, tag) in sentence.split('`').zip(["span", "code"].into_iter().cycle()) {
            set_text(&append(element, tag), part);
        }
    }
}

/// Shows a task on one line, with its full text as the tooltip.
pub fn set_task(element: &HtmlElement, task: &str) {
    set_text(element, if task.is_empty() { "Untitled recording" } else { task });
    element.set_title(task);
    let _ = element.class_list().toggle_with_force("untitled", task.is_empty());
}

pub fn set_attribute(element: &Element, name: &str, value: &str) {
    element.set_attribute(name, value).expect_throw(name);
}

pub fn focus(element: &HtmlElement) {
    let _ = element.focus();
}

/// Returns the focused element, if it matches `selector` or is inside a match.
pub fn focused_in(selector: &str) -> Option<Element> {
    document().active_element().filter(|active| matches!(active.closest(selector), Ok(Some(_))))
}

pub fn on(id: &str, event: &str, listener: impl Fn(Event) + 'static) {
    listen(&element(id), event, listener);
}

pub fn on_window(event: &str, listener: impl Fn(Event) + 'static) {
    listen(&js_sys::global().unchecked_into(), event, listener);
}

/// Adds a listener that stays for as long as the page is open.
fn listen(target: &EventTarget, event: &str, listener: impl Fn(Event) + 'static) {
    let listener = Closure::<dyn Fn(Event)>::new(listener).into_js_value();
    target.add_event_listener_with_callback(event, listener.unchecked_ref()).expect_throw(event);
}
