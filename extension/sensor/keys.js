// Keys that may mean something by themselves. A plain character never leaves the page this way.

import { endEdit } from "./edits.js";
import { factsOf, fieldOf } from "./fields.js";
import { post } from "./link.js";
import { onTrusted, subjectOf } from "./listen.js";
import { spotAt } from "./page.js";

const NEVER_ALONE = ["Control", "Alt", "AltGraph", "Shift", "Meta", "CapsLock", "Dead", "Process", "Unidentified"];
const IME_KEY_CODE = 229;

/**
 * @param {KeyboardEvent | MouseEvent} event
 * @returns {string[]}
 */
export function modifiersOf(event) {
  return ["Control", "Alt", "Shift", "Meta"].filter((modifier) => event.getModifierState(modifier));
}

export function listenToKeys() {
  // The keys that close a tab never reach its page. What can be told is that a script closed it.
  // `closed` is set just after this event, and by `pagehide` the browser has already reported the tab gone.
  if (window === top) onTrusted("beforeunload", () => queueMicrotask(() => window.closed && post("scripted_close")));
  onTrusted("keydown", (event) => {
    if (event.isComposing || event.keyCode === IME_KEY_CODE || NEVER_ALONE.includes(event.key)) return;
    const element = subjectOf(event);
    const field = fieldOf(element);
    const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const isCharacter = [...event.key].length === 1 && (event.key !== " " || field);
    if ((isCharacter && !isChord) || (field && ["Backspace", "Delete"].includes(event.key))) return;
    if (!isCharacter) endEdit();
    const spot = spotAt(field ?? element);
    post("key", { spot, key: event.key, modifiers: modifiersOf(event), field: field && factsOf(field) });
  });
}
