// Reports keys that may be a step of their own, such as Enter or a shortcut. The worker decides which are. Plain
// characters are filtered out here, so that the keystrokes of a password never leave the page one by one.

import { NEVER_ALONE, endEdit, isPartOfTyping } from "./edits.js";
import { factsOf, fieldOf } from "./fields.js";
import { surfaceOf } from "./hidden-input.js";
import { onTrusted, targetOf } from "./listeners.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";

const IME_KEY_CODE = 229;

/**
 * @param {KeyboardEvent | MouseEvent} event
 * @returns {string[]}
 */
export function modifiersOf(event) {
  return ["Control", "Alt", "Shift", "Meta"].filter((modifier) => event.getModifierState(modifier));
}

export function listenToKeys() {
  // The shortcut that closes a tab never reaches its page, but a close by script can be detected. `window.closed` is
  // set just after this event. `pagehide` is too late: by then the browser has reported the tab as closed.
  if (window === top) onTrusted("beforeunload", () => queueMicrotask(() => window.closed && post("scripted_close")));
  onTrusted("keydown", (event) => {
    if (event.isComposing || event.keyCode === IME_KEY_CODE || NEVER_ALONE.includes(event.key) || isPartOfTyping(event)) return;
    const element = targetOf(event);
    const field = fieldOf(element);
    const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const isCharacter = [...event.key].length === 1 && (event.key !== " " || field);
    if ((isCharacter && !isChord) || (field && !surfaceOf(field) && ["Backspace", "Delete"].includes(event.key))) return;
    if (!isCharacter) endEdit();
    const spot = spotAt(field ?? element);
    post("key", { spot, key: event.key, modifiers: modifiersOf(event), field: field && factsOf(field) });
  });
}
