// The lists of real apps that `table --all-pages` is compared with. Each adds rows to an app of the chores benchmark.

import { appendFileSync } from "node:fs";
import { join } from "node:path";

import gitea from "../chores/apps/gitea.mjs";
import kanboard from "../chores/apps/kanboard.mjs";
import phpmyadmin from "../chores/apps/phpmyadmin.mjs";
import redmine from "../chores/apps/redmine.mjs";
import wordpress from "../chores/apps/wordpress.mjs";
import { queryMariadb, runSql } from "../chores/mariadb.mjs";
import { agGrid, readGridRows, tabulator } from "./grids.mjs";
import { sampleTitle, sqlText, times } from "./samples.mjs";

/**
 * @import { App } from "../chores/catalog.mjs"
 * @import { Site } from "../chores/site.mjs"
 */

/**
 * @typedef {object} List
 * @property {string} name Also the name of the app's folder in the cache.
 * @property {App} app
 * @property {(site: Site) => Promise<unknown>} [fill] Adds the rows, while the app is running.
 * @property {string} path The page that is open when the command is given.
 * @property {boolean} hasHeadings The page names its columns, so the result must have the names of `read`.
 * @property {(site: Site) => Promise<Record<string, unknown>[]>} read Gives the database's rows in the list's order, as the page writes them.
 */

/** @type {(site: Site, file: string, query: string) => Promise<Record<string, unknown>[]>} */
const querySqlite = async (site, file, query) => (await site.querySqlite(file, { rows: query })).rows;

/** @type {(user: string, password: string) => Record<string, string>} */
const basicAuthorization = (user, password) => ({ Authorization: `Basic ${btoa(`${user}:${password}`)}` });

/** @type {List[]} */
export const LISTS = [
  {
    name: "gitea",
    app: gitea,
    async fill(site) {
      for (const title of times(60, sampleTitle)) {
        await site.request("POST", "/api/v1/repos/lighthouse/buoys/issues", { title }, basicAuthorization("keeper", "made-up-Password-1"));
      }
    },
    path: "/lighthouse/buoys/issues?page=2",
    hasHeadings: false,
    read: (site) =>
      querySqlite(site, "gitea.db", `select issue.name as title, '#' || "index" as number from issue join repository on repository.id = repo_id where repository.name = 'buoys' order by issue.id desc`),
  },
  {
    name: "kanboard",
    app: kanboard,
    async fill(site) {
      for (const title of times(95, sampleTitle)) {
        const call = { jsonrpc: "2.0", id: 1, method: "createTask", params: { project_id: 1, title } };
        await site.request("POST", "/jsonrpc.php", call, basicAuthorization("jsonrpc", "made-up-token"));
      }
    },
    path: "/?controller=TaskListController&action=show&project_id=1",
    hasHeadings: false,
    read: (site) => querySqlite(site, "db.sqlite", "select '#' || id as number, title from tasks where project_id = 1 and is_active order by id desc"),
  },
  {
    name: "wordpress",
    app: wordpress,
    fill(site) {
      appendFileSync(join(site.data, "prepend.php"), "define('DB_CHARSET', 'utf8mb4');");
      const values = times(64, (at) => `(${1 + (at % 5)}, ${sqlText(sampleTitle(at))}, 'publish', '2023-01-01 09:30' + interval ${at} day)`);
      return runSql(site, `set sql_mode = ''; delete from wordpress.wp_posts where post_type = 'post';
        insert into wordpress.wp_posts (post_author, post_title, post_status, post_date) values ${values.join()}`);
    },
    path: "/wp-admin/edit.php",
    hasHeadings: true,
    read: (site) =>
      queryMariadb(site, `select post_title as Title, display_name as Author, date_format(post_date, 'Published %Y/%m/%d at 9:30 am') as Date
        from wordpress.wp_posts p join wordpress.wp_users u on u.ID = post_author where post_type = 'post' and post_status = 'publish' order by post_date desc`),
  },
  {
    name: "phpmyadmin",
    app: phpmyadmin,
    fill: (site) =>
      runSql(site, `create table museum.loans (id int primary key auto_increment, exhibit varchar(50), fee decimal(7, 2), due date);
        insert into museum.loans (exhibit, fee, due) values ${times(112, (at) => `(${sqlText(sampleTitle(at))}, ${at * 7.25 - 90}, '2024-01-01' + interval ${at} day)`).join()}`),
    path: "/index.php?route=/sql&db=museum&table=loans&pos=0",
    hasHeadings: true,
    read: (site) => queryMariadb(site, "select * from museum.loans order by id"),
  },
  { name: "ag-grid", app: agGrid, path: "/", hasHeadings: true, read: readGridRows },
];

/** These were first run after the faults that the others showed had been mended. @type {List[]} */
export const LATER_LISTS = [
  {
    name: "redmine",
    app: redmine,
    fill: (site) =>
      site.run(["sqlite3", "redmine.sqlite3"], {
        input: times(70, (at) => `insert into issues (tracker_id, project_id, subject, status_id, priority_id, author_id, created_on, updated_on, root_id, lft, rgt, id)
          values (${1 + (at % 3)}, 1, ${sqlText(sampleTitle(at))}, 1, 2, 1, '2024-01-01', '2024-01-01', ${100 + at}, 1, 2, ${100 + at});`).join("\n"),
      }),
    path: "/projects/railway/issues?page=3",
    hasHeadings: true,
    read: (site) =>
      querySqlite(site, "redmine.sqlite3", `select issues.id as "#", trackers.name as Tracker, subject as Subject from issues join trackers on trackers.id = tracker_id order by issues.id desc`),
  },
  { name: "tabulator", app: tabulator, path: "/", hasHeadings: true, read: readGridRows },
];
