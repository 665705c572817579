import { attempt, find, price, productItem, setText } from "./page.js";
import { cart, cartLines, setQuantity } from "./state.js";

/** @param {{ product: import("./api.js").Product, quantity: number }} line */
function row({ product, quantity }) {
  const item = productItem("#line", product);
  setText(".note", `${price(product.cents)} each`, item);

  const input = find("input", HTMLInputElement, item);
  input.ariaLabel = `Quantity of ${product.name}`;
  input.valueAsNumber = quantity;
  input.addEventListener("input", () => {
    if (input.validity.valid) attempt(() => setQuantity(product.id, input.valueAsNumber));
  });
  input.addEventListener("change", () => input.reportValidity());

  const remove = find("button", HTMLButtonElement, item);
  remove.ariaLabel = `Remove ${product.name}`;
  remove.addEventListener("click", () => {
    item.remove();
    attempt(() => setQuantity(product.id, 0));
  });
  return { product, item };
}

/** @type {ReturnType<typeof row>[]} */
let rows = [];

/** Changes the sums in place, since new rows would take the focus out of the field that is being edited. */
function showSums() {
  const quantities = cart();
  let total = 0;
  for (const { product, item } of rows) {
    const cents = product.cents * (quantities[product.id] ?? 0);
    setText(".price", price(cents), item);
    total += cents;
  }
  setText("#total", price(total));
  find("#filled", HTMLElement).hidden = total === 0;
  find("#nothing", HTMLElement).hidden = total > 0;
}

async function load() {
  rows = (await cartLines()).map(row);
  find("#lines", HTMLElement).replaceChildren(...rows.map(({ item }) => item));
  showSums();
}

addEventListener("cartchange", showSums);
for (const change of ["pageshow", "storage"]) addEventListener(change, () => attempt(load));
