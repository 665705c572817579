// Resolves Tabtrace's description of an element to a Playwright element handle.

import { TabtraceError } from "./error.js";

/** @typedef {{ selector?: string, shadow_hosts?: string[] }} Place */

/**
 * @param {import("playwright-core").Page} page
 * @param {Place & { frames?: Place[] }} target
 */
export async function elementAt(page, target) {
  let frame = page.mainFrame();
  for (const place of target.frames ?? []) {
    const element = await elementIn(frame, place);
    frame = (await element.contentFrame()) ?? unreachable();
    await element.dispose();
  }
  return elementIn(frame, target);
}

/**
 * Uses `querySelector`, because Playwright's selectors pierce shadow roots and ours are unique only within one root.
 * @param {import("playwright-core").Frame} frame
 * @param {Place} place
 */
async function elementIn(frame, { selector, shadow_hosts: hosts = [] }) {
  const handle = await frame.evaluateHandle(
    (place) => {
      /** @type {ParentNode | null | undefined} */
      let root = document;
      for (const host of place.hosts) root = root?.querySelector(host)?.shadowRoot;
      return root?.querySelector(place.selector) ?? null;
    },
    { selector: selector ?? unreachable(), hosts },
  );
  return handle.asElement() ?? unreachable();
}

/** @returns {never} */
function unreachable() {
  throw new TabtraceError("target_not_found", "Playwright cannot reach the element, as in a closed shadow root. POST /click and the like take its ref.");
}
