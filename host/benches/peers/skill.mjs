// A skill's run on the page that it was recorded on, and on the same page with other ids and another layout.

import assert from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { connectPerson, startTabtrace, timeOf } from "./stage.mjs";

const FIELDS = { Name: "Ada Byron", Street: "12 Mill Lane", Town: "Leeds", Note: "Ring twice" };

/** @param {boolean} isRebuilt */
function orderForm(isRebuilt) {
  const id = (/** @type {string} */ name) => `${isRebuilt ? "field" : "order"}-${name.toLowerCase()}`;
  const wrap = (/** @type {string} */ html) => (isRebuilt ? `<section><div>${html}</div></section>` : `<p>${html}</p>`);
  const fields = Object.keys(FIELDS).map((name) => wrap(`<label>${name} <input id=${id(name)} name=${name}></label>`));
  const options = wrap(`<label><input type=checkbox id=${id("gift")} name=gift> Gift wrap</label>`);
  const form = `<form method=post>${(isRebuilt ? fields.toReversed() : fields).join("")}${options}${wrap(`<button id=${id("save")}>Save the address</button>`)}</form>`;
  return `<!doctype html><title>Delivery</title><h1>Delivery</h1>${isRebuilt ? `<main>${form}</main>` : form}`;
}

/** @type {import("./stage.mjs").Measure} */
export async function skill(plan, note) {
  let [isRebuilt, saved] = [false, ""];
  const server = createServer(async (request, response) => {
    const isPost = request.method === "POST";
    if (isPost) saved = await text(request);
    response.writeHead(200, { "content-type": "text/html" }).end(isPost ? "<title>Saved</title><h1>The address is saved</h1>" : orderForm(isRebuilt));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { browser, cli, close } = await startTabtrace(plan);
  const page = await connectPerson(browser);
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  await cli("record", "start", "--task", "Save an address");
  for (const [name, value] of Object.entries(FIELDS)) await page.getByLabel(name).pressSequentially(value);
  await page.getByLabel("Gift wrap").click();
  await page.getByRole("button").click();
  await page.getByText("is saved").waitFor();
  await cli("record", "stop");
  const { name } = await cli("skill", "distill", "last", "--param", `town=${FIELDS.Town}`);
  await cli("skill", "approve", name);

  for (let round = 0; round <= plan.rounds; round++) {
    for (const version of ["the same page", "other ids and layout"]) {
      [isRebuilt, saved] = [version !== "the same page", ""];
      const took = await timeOf(() => cli("skill", "run", name, "--param", "town=York"));
      assert.deepEqual(Object.fromEntries(new URLSearchParams(saved)), { ...FIELDS, Town: "York", gift: "on" });
      if (round > 0) note("a skill's run", version, took);
    }
  }
  await close();
  server.close();
}
