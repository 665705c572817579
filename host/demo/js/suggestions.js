// The search field as a combobox: https://www.w3.org/WAI/ARIA/apg/patterns/combobox/
import { search } from "./api.js";
import { attempt, find, productItem } from "./page.js";

const MAX_SUGGESTIONS = 5;

/**
 * Suggests products while a person types. Choosing one submits its name.
 * @param {HTMLInputElement} input
 */
export function suggest(input) {
  const list = find("#suggestions", HTMLElement);
  // Counts what happened to the field, so that an answer that comes late is dropped.
  let turn = 0;
  let active = -1;

  /** @param {HTMLElement[]} options */
  function show(options) {
    turn++;
    list.replaceChildren(...options);
    list.ariaBusy = null;
    list.hidden = options.length === 0;
    input.ariaExpanded = String(!list.hidden);
    activate(-1);
  }

  /** @param {number} index */
  function activate(index) {
    active = index;
    const chosen = list.children[index];
    for (const option of list.children) option.ariaSelected = String(option === chosen);
    if (chosen) input.setAttribute("aria-activedescendant", chosen.id);
    else input.removeAttribute("aria-activedescendant");
  }

  /** @param {import("./api.js").Product} product */
  function option(product) {
    const item = productItem("#suggestion", product);
    // A new id every time, as widget libraries make them: a trace has to know the option by its name.
    item.id = `option-${Math.random().toString(36).slice(2, 10)}`;
    item.addEventListener("click", () => {
      input.value = product.name;
      input.form?.requestSubmit();
    });
    return item;
  }

  async function refresh() {
    const asked = ++turn;
    list.ariaBusy = "true";
    const query = input.value.trim();
    const products = query ? await search(query) : [];
    if (asked === turn) show(products.slice(0, MAX_SUGGESTIONS).map(option));
  }

  input.addEventListener("input", () => attempt(refresh));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const count = list.children.length;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (count === 0) attempt(refresh);
      else activate(event.key === "ArrowDown" ? (active + 1) % count : (active < 1 ? count : active) - 1);
    } else if (event.key === "Enter") {
      input.value = list.children[active]?.textContent?.trim() ?? input.value;
    } else if (event.key === "Escape") {
      show([]);
    }
  });
  input.addEventListener("blur", () => show([]));
  input.form?.addEventListener("submit", () => show([]));
  // Keeps focus in the field, whose blur would remove the option before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}
