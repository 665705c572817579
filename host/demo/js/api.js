// The shop's server.

/** @typedef {{ id: string, name: string, category: string, note: string, cents: number, inStock: boolean }} Product */

const DEADLINE_MS = 10_000;

/**
 * The products that match, or all for an empty query.
 * @param {string} query
 * @returns {Promise<Product[]>}
 */
export function search(query) {
  return request(`/api/search?${new URLSearchParams({ q: query })}`, {});
}

/**
 * @param {"login" | "cart" | "checkout"} action
 * @param {object} body
 */
export function post(action, body) {
  const headers = { "Content-Type": "application/json" };
  return request(`/api/${action}`, { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function request(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(DEADLINE_MS) }).catch(() => {
    throw new Error("The shop does not answer. Is “tabtrace demo” still running?");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The shop answered with status ${response.status}.`);
}
