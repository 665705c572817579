// What every page shares: the header, templates, prices and the error line.
import { cart, isSignedIn, setSignedIn } from "./state.js";

const euros = new Intl.NumberFormat("en", { style: "currency", currency: "EUR" });

/** @param {number} cents */
export function price(cents) {
  return euros.format(cents / 100);
}

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

/**
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} [root]
 */
export function setText(selector, text, root = document) {
  find(selector, HTMLElement, root).textContent = text;
}

/**
 * A copy of a template's list item, with the product's picture and name.
 * @param {string} template
 * @param {import("./api.js").Product} product
 */
export function productItem(template, product) {
  const item = find("li", HTMLLIElement, document.importNode(find(template, HTMLTemplateElement).content, true));
  item.dataset.product = product.id;
  find("img", HTMLImageElement, item).src = `/art/${product.id}.svg`;
  setText(".name", product.name, item);
  return item;
}

/**
 * Does some work, and shows its failure in the page's alert.
 * @param {() => Promise<unknown>} work
 */
export async function attempt(work) {
  setText("#error", "");
  try {
    await work();
  } catch (error) {
    setText("#error", error instanceof Error ? error.message : String(error));
  }
}

/**
 * @param {string} selector
 * @param {(fields: Record<string, FormDataEntryValue>) => Promise<void>} send
 */
export function onSubmit(selector, send) {
  const form = find(selector, HTMLFormElement);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => send(Object.fromEntries(new FormData(form))));
  });
}

function showHeader() {
  find("#sign-in", HTMLElement).hidden = isSignedIn();
  find("#sign-out", HTMLElement).hidden = !isSignedIn();
  setText("#cart-count", String(Object.values(cart()).reduce((sum, quantity) => sum + quantity, 0)));
}

showHeader();
for (const change of ["cartchange", "storage", "pageshow"]) addEventListener(change, showHeader);
find("#sign-out", HTMLElement).addEventListener("click", () => {
  setSignedIn(false);
  location.assign("/");
});
