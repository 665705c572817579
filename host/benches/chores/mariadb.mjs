// A MariaDB server whose files are in a site's data, and which listens only on a Unix socket.

import { userInfo } from "node:os";
import { join } from "node:path";

/**
 * @import { Site } from "./site.mjs"
 * @import { Row } from "./tables.mjs"
 */

/** The small log keeps a reset quick. @type {(site: Site) => string[]} */
const listServerFlags = (site) => ["--no-defaults", `--datadir=${join(site.data, "mariadb")}`, "--innodb-log-file-size=8M"];

/** @type {(site: Site) => string} */
export const socketOf = (site) => join(site.data, "mariadb.sock");

/** Gives the rows as lines, with tabs between the cells. @type {(site: Site, statements: string) => Promise<string>} */
export const runSql = (site, statements) =>
  site.run(["mariadb", "--no-defaults", "--user=root", `--socket=${socketOf(site)}`, "--batch", "--default-character-set=utf8mb4"], { input: statements });

/** Every cell is a text, with `\n` for a line break and `NULL` for none. @type {(site: Site, query: string) => Promise<Row[]>} */
export async function queryMariadb(site, query) {
  const [names, ...rows] = (await runSql(site, query)).split("\n").slice(0, -1).map((line) => line.split("\t"));
  return rows.map((cells) => Object.fromEntries(cells.map((cell, position) => [names[position], cell])));
}

/** @type {(site: Site) => Promise<void>} */
export function startMariadb(site) {
  const command = ["mariadbd", ...listServerFlags(site), `--user=${userInfo().username}`, `--socket=${socketOf(site)}`, "--skip-networking"];
  return site.serve(command, () => runSql(site, "select 1"));
}

/** Creates the server's files, and starts it. @param {Site} site */
export async function createMariadb(site) {
  await site.run(["mariadb-install-db", ...listServerFlags(site), "--skip-test-db", "--auth-root-authentication-method=normal"]);
  await startMariadb(site);
}
