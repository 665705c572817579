// From Tabtrace's description of an element to Playwright's handle on it.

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
 * Playwright's own selectors look through shadow roots, and each of these holds in one root alone.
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
