import { search } from "./api.js";
import { attempt, find, onSubmit, price, productItem, setText } from "./page.js";
import { MAX_QUANTITY, cart, setQuantity } from "./state.js";
import { suggest } from "./suggestions.js";

/** @typedef {import("./api.js").Product} Product */

const TOAST_MS = 3000;

/** @type {Record<string, (a: Product, b: Product) => number>} */
const ORDERS = {
  featured: () => 0,
  cheapest: (a, b) => a.cents - b.cents,
  dearest: (a, b) => b.cents - a.cents,
  name: (a, b) => a.name.localeCompare(b.name),
};

const input = find("#search", HTMLInputElement);
const inStock = find("#in-stock", HTMLInputElement);
const sort = find("#sort", HTMLSelectElement);

/** @type {Product[]} */
let found = [];
let toastTimer = 0;

function currentQuery() {
  return new URLSearchParams(location.search).get("q") ?? "";
}

async function load() {
  const query = currentQuery();
  input.value = query;
  const products = await search(query);
  if (query !== currentQuery()) return;
  found = products;
  setText("#results", query ? `Results for “${query}”` : "All products");
  document.title = `${query || "Kitchenware"} · Simmer`;
  find("#show-all", HTMLElement).hidden = !query;
  show();
}

function show() {
  const products = found.filter((product) => product.inStock || !inStock.checked).sort(ORDERS[sort.value]);
  find("#products", HTMLElement).replaceChildren(...products.map(card));
  find("#nothing", HTMLElement).hidden = products.length > 0;
}

/** @param {Product} product */
function card(product) {
  const item = productItem("#product", product);
  setText(".price", price(product.cents), item);
  setText(".note", product.note, item);
  const button = find("button", HTMLButtonElement, item);
  button.disabled = !product.inStock;
  if (!product.inStock) button.textContent = "Sold out";
  button.addEventListener("click", () => attempt(() => add(product)));
  return item;
}

/** @param {Product} product */
async function add(product) {
  const quantity = Math.min((cart()[product.id] ?? 0) + 1, MAX_QUANTITY);
  await setQuantity(product.id, quantity);
  setText("#toast", `${product.name}: ${quantity} in your cart`);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => setText("#toast", ""), TOAST_MS);
}

suggest(input);
onSubmit("#search-form", () => {
  const query = input.value.trim();
  if (query !== currentQuery()) history.pushState(null, "", query ? `/?${new URLSearchParams({ q: query })}` : "/");
  return load();
});
inStock.addEventListener("change", show);
sort.addEventListener("change", show);
addEventListener("popstate", () => attempt(load));
attempt(load);
