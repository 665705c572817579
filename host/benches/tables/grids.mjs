// Two grid libraries, each on a page that shows a table of an SQLite database. Both draw only the rows that are in view.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

import { installDebianPackages, installNodePackage } from "../chores/packages.mjs";
import { listenOnLoopback } from "../chores/processes.mjs";
import { sampleTitle, sqlText, times } from "./samples.mjs";

/**
 * @import { App } from "../chores/catalog.mjs"
 * @import { Site } from "../chores/site.mjs"
 */

const ROW_COUNT = 400;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** @param {Site} site */
export const readGridRows = async (site) => (await site.querySqlite("grid.db", { rows: "select * from stock order by rowid" })).rows;

/** No column is unique, and every 50th row is there twice. @param {Site} site */
async function seed(site) {
  const row = (/** @type {number} */ at) => `(${[sqlText(sampleTitle(at)), sqlText(`Shelf ${at % 9}`), ...MONTHS.map((_, month) => (at * 31 + month * 17) % 997)].join()})`;
  const rows = times(ROW_COUNT, (at) => row(at % 50 === 49 ? at - 1 : at));
  await site.run(["sqlite3", "grid.db"], { input: `create table stock (Item, Place, ${MONTHS.join()}); insert into stock values ${rows.join()};` });
}

/** @type {(requirement: string, files: Record<string, string>, script: string) => App} */
const gridApp = (requirement, files, script) => ({
  async install(folder) {
    await installDebianPackages("sqlite3");
    await installNodePackage(folder, requirement);
  },
  seed,
  async start(site) {
    const links = Object.keys(files).map((path) => (path.endsWith(".css") ? `<link rel=stylesheet href=${path}>` : `<script src=${path}></script>`));
    const page = `<!doctype html><meta charset=utf-8><title>Stock</title>${links.join("")}<h1>Stock</h1><div id=grid style="height: 700px"></div>
      <script type=module>const rows = await (await fetch("/rows")).json(), fields = Object.keys(rows[0]), box = document.getElementById("grid"); ${script}</script>`;
    const server = createServer(async ({ url = "" }, response) => {
      if (url in files) response.end(readFileSync(join(site.installation, "node_modules", files[url])));
      else if (url === "/rows") response.end(JSON.stringify(await readGridRows(site)));
      else response.setHeader("Content-Type", "text/html").end(page);
    });
    await listenOnLoopback(server, site.port);
    site.onStop(() => server.close().closeAllConnections());
  },
  signIn: async () => {},
  read: async () => ({}),
  chores: [],
});

/** Its first column is pinned, and its columns are virtual too. */
export const agGrid = gridApp(
  "ag-grid-community@34.3.1",
  { "/grid.js": "ag-grid-community/dist/ag-grid-community.min.js" },
  `agGrid.createGrid(box, { rowData: rows, columnDefs: fields.map((field, at) => ({ field, pinned: at === 0 })) });`,
);

/** It does not number its rows. */
export const tabulator = gridApp(
  "tabulator-tables@6.7.1",
  { "/grid.js": "tabulator-tables/dist/js/tabulator.min.js", "/grid.css": "tabulator-tables/dist/css/tabulator.min.css" },
  `new Tabulator(box, { data: rows, height: 700, columns: fields.map((field, at) => ({ field, title: field, frozen: at === 0 })) });`,
);
