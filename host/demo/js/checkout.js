import { post } from "./api.js";
import { attempt, find, onSubmit, price, productItem, setText } from "./page.js";
import { cart, cartLines, isSignedIn, saveCart } from "./state.js";

/** @param {{ product: import("./api.js").Product, quantity: number }} line */
function row({ product, quantity }) {
  const item = productItem("#line", product);
  setText(".note", `Quantity ${quantity}`, item);
  setText(".price", price(product.cents * quantity), item);
  return item;
}

async function load() {
  const lines = await cartLines();
  if (lines.length === 0) return location.replace("/cart.html");
  if (!isSignedIn()) return location.replace("/login.html?next=checkout");
  find("#lines", HTMLElement).replaceChildren(...lines.map(row));
  setText("#total", price(lines.reduce((sum, { product, quantity }) => sum + product.cents * quantity, 0)));
}

onSubmit("#checkout", async (fields) => {
  const { order } = await post("checkout", { ...fields, items: cart() });
  saveCart({});
  sessionStorage.setItem("order", order);
  location.assign("/confirmation.html");
});
for (const change of ["pageshow", "storage"]) addEventListener(change, () => attempt(load));
