// What the page's style sheets hide, and show again under the pointer.

import { matches, rootOf } from "./dom.js";

/** @typedef {{ size: number, hiding: string[], showing: string[], isUnreadable: boolean }} Digest */

const SHOWING_PROPERTIES = ["display", "visibility", "opacity", "max-height", "left"];

/** @type {WeakMap<CSSStyleSheet, Digest>} */
const digests = new WeakMap();

/**
 * Whether one rule hides the element and a `:hover` rule overrides that at this moment.
 * @param {Element} element
 * @returns {boolean}
 */
export function isShownByHover(element) {
  const sheets = digestsOf(/** @type {Document | ShadowRoot} */ (rootOf(element)));
  // :is() forgives a selector that it does not know, such as one with a pseudo-element.
  const matchesAny = (/** @type {string[]} */ selectors) => selectors.length > 0 && matches(element, `:is(${selectors})`);
  return sheets.some((sheet) => matchesAny(sheet.showing)) && sheets.some((sheet) => matchesAny(sheet.hiding));
}

export function hasUnreadableStyles() {
  return digestsOf(document).some((sheet) => sheet.isUnreadable);
}

/**
 * @param {Document | ShadowRoot} root
 * @returns {Digest[]}
 */
function digestsOf(root) {
  return [...root.styleSheets, ...root.adoptedStyleSheets].map((sheet) => {
    const rules = rulesOf(sheet);
    let digest = digests.get(sheet);
    if (digest?.size !== (rules?.length ?? 0)) {
      digest = { size: rules?.length ?? 0, hiding: [], showing: [], isUnreadable: !rules };
      collect(rules ?? [], "", digest);
      digests.set(sheet, digest);
    }
    return digest;
  });
}

/**
 * @param {CSSStyleSheet | null} sheet
 * @returns {CSSRuleList | null}
 */
function rulesOf(sheet) {
  try {
    return sheet?.cssRules ?? null;
  } catch {
    return null;
  }
}

/**
 * @param {Iterable<CSSRule>} rules
 * @param {string} outer The selector of the rule in which these are nested.
 * @param {Digest} digest
 */
function collect(rules, outer, digest) {
  for (const rule of rules) {
    const own = rule instanceof CSSStyleRule ? rule.selectorText : null;
    const selector = own === null ? outer : outer ? own.replaceAll("&", `:is(${outer})`) : own;
    const { style, cssRules } = /** @type {Partial<CSSStyleRule>} */ (rule);
    if (style && selector && hides(style)) digest.hiding.push(selector);
    else if (style && selector.includes(":hover") && SHOWING_PROPERTIES.some((name) => style.getPropertyValue(name))) {
      digest.showing.push(selector);
    }
    collect((rule instanceof CSSImportRule ? rulesOf(rule.styleSheet) : cssRules) ?? [], selector, digest);
  }
}

/** @param {CSSStyleDeclaration} style */
function hides({ display, visibility, opacity, maxHeight, left }) {
  return display === "none" || visibility === "hidden" || opacity === "0" || maxHeight === "0px" || parseFloat(left) < -500;
}
