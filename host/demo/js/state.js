// What the browser remembers of a visit. The server keeps nothing.
import { post, search } from "./api.js";

export const MAX_QUANTITY = 99;

/** @returns {Record<string, number>} The quantity for each product id. */
export function cart() {
  return JSON.parse(localStorage.getItem("cart") ?? "{}");
}

/** The cart's products with their quantities. */
export async function cartLines() {
  const products = await search("");
  const quantities = cart();
  return products
    .map((product) => ({ product, quantity: quantities[product.id] ?? 0 }))
    .filter((line) => line.quantity > 0);
}

/**
 * Stores first and tells the server second, so a click that leaves the page at once loses nothing.
 * @param {string} id
 * @param {number} quantity 0 removes the product.
 */
export function setQuantity(id, quantity) {
  saveCart({ ...cart(), [id]: quantity || undefined });
  return post("cart", { id, quantity });
}

/** @param {Record<string, number | undefined>} quantities */
export function saveCart(quantities) {
  localStorage.setItem("cart", JSON.stringify(quantities));
  dispatchEvent(new Event("cartchange"));
}

export function isSignedIn() {
  return sessionStorage.getItem("signed-in") === "true";
}

/** @param {boolean} signedIn */
export function setSignedIn(signedIn) {
  sessionStorage.setItem("signed-in", String(signedIn));
}
