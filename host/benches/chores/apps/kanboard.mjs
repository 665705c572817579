// Kanboard, a kanban board. Its pages come from the server, with forms in dialogs and jQuery UI's cards, calendars and suggestions.

import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { run } from "../processes.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const PROGRAM = "package/usr/share/kanboard";
const DEPENDENCIES = [
  ["sqlite3", "composer", "fonts-font-awesome", "libjs-jquery-ui", "php-cli", "php-sqlite3", "php-xml", "php-gd", "php-mbstring"],
  ["php-christianriesen-otp", "php-eluceo-ical", "php-parsedown", "php-gregwar-captcha", "php-matthiasmullie-minify", "php-pimple"],
  ["php-psr-log", "php-swiftmailer", "php-symfony-console", "php-symfony-event-dispatcher", "php-symfony-finder"],
].flat();
const USER = "grower";
const PASSWORD = "made-up-Password-1";
const API_TOKEN = "made-up-token";
const MEMBERS = ["pruner", "picker", "presser"];
const NEWCOMERS = ["beekeeper", "bookkeeper", "carter", "cooper"];
const CATEGORIES = ["Equipment", "Paperwork", "Upkeep"];
/** The titles of the tasks, by project and column. */
const BOARDS = {
  Orchard: {
    Backlog: ["Mend the north fence", "Order pear saplings", "Count the ladders", "Count the ladders again"],
    Ready: ["Net the cherry trees", "Test the soil"],
    "Work in progress": ["Mow between the rows"],
    Done: ["Clear the ditch"],
  },
  Cidery: {
    Backlog: ["Scrub the vats", "Print bottle labels", "Print bottle labels in colour"],
    Ready: ["Renew the licence", "Grease the press"],
    "Work in progress": ["Rack the early batch"],
    Done: ["Buy corks"],
  },
};
/** @type {Record<string, string>} */
const ROLES = { "Project Manager": "project-manager", "Project Viewer": "project-viewer" };

/**
 * Only Debian's unstable suite has Kanboard. Its package is unpacked into the folder with package lists of its own, so the
 * system's sources stay as they are, and it runs on the system's libraries.
 * @param {string} folder
 */
async function install(folder) {
  await installDebianPackages(...DEPENDENCIES);
  const [mirror] = (await run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"])).trim().split("\n");
  if (!mirror) throw new Error("No Debian mirror is known. Run “apt-get update” as root.");
  const download = join(folder, "download");
  for (const leftover of [download, join(folder, "package")]) rmSync(leftover, { recursive: true, force: true });
  mkdirSync(join(download, "lists/partial"), { recursive: true });
  writeFileSync(join(download, "sources.list"), `deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror} unstable main\n`);
  const paths = { "Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", Cache: "." };
  const apt = ["apt-get", "-qq", ...Object.entries(paths).flatMap(([name, path]) => ["-o", `Dir::${name}=${join(download, path)}`])];
  await run([...apt, "update"]);
  await run([...apt, "download", "kanboard"], { cwd: download });
  const archives = readdirSync(download).filter((file) => file.endsWith(".deb"));
  await run(["dpkg-deb", "--extract", ...archives, join(folder, "package")], { cwd: download });
  rmSync(download, { recursive: true });
  // The package links to its settings in `/etc`, and to the icons of packages that it expects beside it.
  rmSync(join(folder, PROGRAM, "config.php"));
  for (const name of ["fonts-font-awesome", "javascript"]) symlinkSync(`/usr/share/${name}`, join(folder, PROGRAM, "..", name));
}

/** @type {(site: Site) => Promise<void>} */
const start = (site) => servePhp(site, join(site.installation, PROGRAM), "/");

/** @param {Site} site */
async function seed(site) {
  const settings = { DATA_DIR: site.data, PLUGINS_DIR: join(site.data, "plugins"), SESSION_HANDLER: "php", API_AUTHENTICATION_TOKEN: API_TOKEN };
  site.write("prepend.php", ["<?php", ...Object.entries(settings).map(([name, value]) => `define('${name}', '${value}');`), ""].join("\n"));
  await start(site);
  /** @type {(method: string, params: object) => Promise<any>} */
  async function call(method, params) {
    const headers = { Authorization: `Basic ${btoa(`jsonrpc:${API_TOKEN}`)}` };
    const answer = await site.request("POST", "/jsonrpc.php", { jsonrpc: "2.0", id: 1, method, params }, headers);
    if (!answer.result) throw new Error(`${method} was answered with ${JSON.stringify(answer)}`);
    return answer.result;
  }
  /** @type {Record<string, number>} */
  const ids = {};
  for (const username of [USER, ...MEMBERS, ...NEWCOMERS]) {
    ids[username] = await call("createUser", { username, password: PASSWORD, role: username === USER ? "app-admin" : "app-user" });
  }
  // This is the account that comes with a well-known password.
  await call("removeUser", { user_id: 1 });
  for (const [name, board] of Object.entries(BOARDS)) {
    const project = { project_id: await call("createProject", { name, owner_id: ids[USER] }) };
    await call("addProjectUser", { ...project, user_id: ids[USER], role: "project-manager" });
    for (const member of MEMBERS) await call("addProjectUser", { ...project, user_id: ids[member] });
    for (const category of CATEGORIES) await call("createCategory", { ...project, name: category });
    const titles = new Map(Object.entries(board));
    for (const column of await call("getColumns", project)) {
      for (const title of titles.get(column.title) ?? []) await call("createTask", { ...project, column_id: column.id, title });
    }
  }
}

/** @type {(person: Person, project: string) => Promise<void>} */
const openBoard = (person, project) => person.click(person.find("link", project, ".table-list-title"));

/** @type {Chore[]} */
const chores = [
  {
    name: "create-task",
    task: "Add a task to a board and assign it",
    startPath: "/",
    shown: { project: "Orchard", title: "Sharpen the shears", description: "All six pairs are blunt.", assignee: "pruner", category: "Equipment" },
    asked: { project: "Cidery", title: "File the duty return", description: "The form is in the top drawer.", assignee: "presser", category: "Paperwork" },
    async perform(person, { project, title, description, assignee, category }) {
      await openBoard(person, project);
      await person.click(person.findWithText("th.board-column-header", "Backlog").locator(".board-add-icon a"));
      await person.typeInto("#form-title", title);
      await person.typeInto("#modal-box textarea[name=description]", description);
      await person.choose("#form-owner_id", assignee);
      await person.choose("#form-category_id", category);
      await person.click(person.find("button", "Save"));
    },
    change: (tables, values) => tables.tasks.push({ ...values, stage: "Backlog", due: null, priority: 0, colour: "yellow", is_active: 1 }),
  },
  {
    name: "schedule-task",
    task: "Find a task and set its due date and priority",
    startPath: "/",
    shown: { search: "soil", title: "Test the soil", due: "03/15/2030 09:00", priority: "2" },
    asked: { search: "licence", title: "Renew the licence", due: "06/28/2030 17:00", priority: "3" },
    refused: { search: "insurance", title: "Renew the insurance" },
    async perform(person, { search, title, due, priority }) {
      await person.typeInto("#form-search", search);
      await person.press("Enter");
      await person.click(person.find("link", title));
      await person.click(person.find("link", /Edit the task$/, ".sidebar"));
      await person.choose("#form-priority", priority);
      await person.typeInto("#form-date_due", due);
      await person.click(person.find("button", "Save"));
    },
    change: (tables, { title, due, priority }) => updateRow(tables.tasks, { title }, { due, priority: Number(priority) }),
  },
  {
    name: "move-card",
    task: "Move a card to another column of the board",
    startPath: "/",
    shown: { project: "Orchard", title: "Net the cherry trees", column: "Work in progress" },
    asked: { project: "Cidery", title: "Scrub the vats", column: "Done" },
    async perform(person, { project, title, column }) {
      await openBoard(person, project);
      const id = await person.findWithText("th.board-column-header", column).getAttribute("data-column-id");
      await person.drag(person.findWithText(".task-board", title), `.board-task-list.board-column-expanded[data-column-id="${id}"]`);
    },
    change: (tables, { title, column }) => updateRow(tables.tasks, { title }, { stage: column }),
  },
  {
    name: "add-member",
    task: "Give a user a role in a project",
    startPath: "/",
    shown: { project: "Orchard", user: "beekeeper", role: "Project Viewer" },
    asked: { project: "Cidery", user: "cooper", role: "Project Manager" },
    refused: { user: "blacksmith" },
    async perform(person, { project, user, role }) {
      await openBoard(person, project);
      await person.click(".project-header .action-menu");
      await person.click(person.find("link", /Configure this project$/, "#dropdown"));
      await person.click(person.find("link", "Permissions"));
      const form = person.page.locator("form[action*=addUser]");
      await person.typeInto(form.locator("[name=name]"), user);
      await person.click(person.findWithText(".ui-autocomplete li", user));
      await person.choose(form.locator("[name=role]"), role);
      await person.click(person.find("button", "Add", form));
    },
    change: (tables, { project, user, role }) => tables.members.push({ project, user, role: ROLES[role] }),
  },
  {
    name: "remove-task",
    task: "Remove a task from a project's list",
    startPath: "/",
    shown: { project: "Orchard", title: "Count the ladders again" },
    asked: { project: "Cidery", title: "Print bottle labels" },
    async perform(person, { project, title }) {
      await openBoard(person, project);
      await person.click(person.find("link", /List$/, ".views"));
      await person.click(person.findWithText(".table-list-row", title).locator(".dropdown-menu"));
      await person.click(person.find("link", /Remove$/, "#dropdown"));
      await person.click(person.find("button", "Yes"));
    },
    change: (tables, { title }) => removeRow(tables.tasks, { title }),
  },
];

/** @type {App} */
export default {
  install,
  seed,
  start,
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.page.fill("#form-username", USER);
    await person.page.fill("#form-password", PASSWORD);
    await person.press("Enter");
    await person.see("#dashboard");
  },
  read: (site) =>
    site.querySqlite("db.sqlite", {
      // The order of the cards is left out, because adding, moving or removing one renumbers the others.
      tasks: `select p.name project, t.title, t.description, c.title stage, u.username assignee, k.name category, t.priority, t.color_id colour,
          strftime('%m/%d/%Y %H:%M', nullif(t.date_due, 0), 'unixepoch') due, t.is_active
        from tasks t join projects p on p.id = t.project_id join columns c on c.id = t.column_id
        left join users u on u.id = t.owner_id left join project_has_categories k on k.id = t.category_id`,
      members: `select p.name project, u.username user, m.role
        from project_has_users m join projects p on p.id = m.project_id join users u on u.id = m.user_id`,
      projects: "select name, is_active, is_public from projects",
      columns: "select p.name project, c.title, c.position from columns c join projects p on p.id = c.project_id",
      users: "select username, role, is_active from users",
      comments: "select t.title task, c.comment from comments c join tasks t on t.id = c.task_id",
      subtasks: "select t.title task, s.title, s.status from subtasks s join tasks t on t.id = s.task_id",
      tags: "select t.title task, g.name tag from task_has_tags h join tasks t on t.id = h.task_id join tags g on g.id = h.tag_id",
    }),
  chores,
};
