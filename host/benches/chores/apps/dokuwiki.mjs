// DokuWiki, a wiki that keeps everything in files. It has plain forms, a text editor and a few jQuery widgets.

import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

import { readFiles, readSettingLines } from "../files.mjs";
import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { findRow, removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const PROGRAM = "/usr/share/dokuwiki";
const USER = "warden";
const PASSWORD = "made-up-Password-1";
const DATA_FOLDERS = ["attic", "cache", "index", "locks", "log", "media", "media_attic", "media_meta", "meta", "pages", "tmp"];
const MEMBERS = ["comet", "meteor", "meteorite", "nebula", "pulsar", "quasar", "zenith"];
const PAGES = {
  start: "====== Observatory ======\n\n  * [[telescopes]]\n  * [[visitors]]\n  * [[dome]]\n  * [[library]]",
  telescopes: "====== Telescopes ======\n\n===== Refractor =====\n\nIt is on the east pier.\n\n===== Reflector =====\n\nIt is on the west pier.",
  visitors: "====== Visitors ======\n\n===== Parking =====\n\nUse the lower field.\n\n===== Tickets =====\n\nBuy them at the gate.",
  dome: "====== Dome ======\n\nThe shutter opens by a crank.",
  library: "====== Library ======\n\nThe star atlases may not be borrowed.",
};
/** @type {Record<string, string>} */
const PERMISSION_LEVELS = { Read: "1", Edit: "2" };

/** @param {Site} site */
async function seed(site) {
  for (const folder of DATA_FOLDERS) mkdirSync(join(site.data, "wiki", folder), { recursive: true });
  for (const [name, text] of Object.entries(PAGES)) site.write(`wiki/pages/${name}.txt`, text);
  site.write("prepend.php", `<?php define('DOKU_CONF', '${site.data}/conf/');`);
  const settings = { title: "Observatory", savedir: `${site.data}/wiki`, useacl: 1, superuser: "@admin", updatecheck: 0, dnslookups: 0 };
  const assignments = Object.entries(settings).map(([name, value]) => `$conf['${name}'] = ${JSON.stringify(value)};`);
  site.write("conf/local.php", ["<?php", ...assignments, ""].join("\n"));
  // Debian ships a plugin for DokuWiki's own tests, which puts a warning on every page.
  site.write("conf/plugins.local.php", "<?php $plugins['testing'] = 0;");
  site.write("conf/acl.auth.php", "*\t@ALL\t1\n*\t@user\t8\n");
  const hash = createHash("md5").update(PASSWORD).digest("hex");
  const accounts = [USER, ...MEMBERS].map((login) => `${login}:${hash}:Sample ${login}:${login}@example.test:${login === USER ? "admin,user" : "user"}\n`);
  site.write("conf/users.auth.php", accounts.join(""));
  await site.run(["php", "-d", `auto_prepend_file=${site.data}/prepend.php`, `${PROGRAM}/bin/indexer.php`, "--quiet"]);
}

/** @type {(person: Person, tool: string) => Promise<void>} */
async function openAdministration(person, tool) {
  await person.click(person.find("link", "Admin"));
  await person.click(person.find("link", tool));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "create-page",
    task: "Create a wiki page",
    startPath: "/doku.php",
    shown: { page: "eclipses", text: "The next one is visible from the car park.", summary: "Start the list" },
    asked: { page: "filters", text: "Never look at the sun without one.", summary: "Add a safety note" },
    async perform(person, { page, text, summary }) {
      await person.typeInto("#qsearch__in", page);
      await person.press("Enter");
      await person.click(person.page.locator("#dokuwiki__content a.wikilink2", { hasText: page }));
      await person.typeInto("#wiki__text", text);
      await person.overwrite("#edit__summary", summary);
      await person.click(person.find("button", "Save"));
    },
    change(tables, { page, text, summary }) {
      tables.pages.push({ page, text });
      tables.revisions.push({ page, summary });
    },
  },
  {
    name: "extend-section",
    task: "Add a sentence to one section of a page",
    startPath: "/doku.php",
    shown: { page: "telescopes", section: "Refractor", sentence: "Its lens cap is in the drawer.", summary: "Say where the cap is" },
    asked: { page: "visitors", section: "Tickets", sentence: "Children come in free.", summary: "Mention children" },
    async perform(person, { page, section, sentence, summary }) {
      await person.click(person.find("link", page, ".page"));
      await person.click(`.secedit button[title="${section}"]`);
      await person.click("#wiki__text");
      await person.press("ControlOrMeta+End");
      await person.press("Enter");
      await person.type(sentence);
      await person.typeInto("#edit__summary", summary);
      await person.click(person.find("button", "Save"));
    },
    change(tables, { page, section, sentence, summary }) {
      const row = findRow(tables.pages, { page });
      row.text = row.text.replace(new RegExp(`= ${section} =+ [^.]*\\.`), `$& ${sentence}`);
      tables.revisions.push({ page, summary: `[${section}] ${summary}` });
    },
  },
  {
    name: "edit-user",
    task: "Change a user's mail address and groups",
    startPath: "/doku.php",
    shown: { login: "comet", mail: "comet@dome.example.test", groups: "user,guides" },
    asked: { login: "pulsar", mail: "pulsar@radio.example.test", groups: "user,engineers" },
    refused: { login: "asteroid" },
    async perform(person, { login, mail, groups }) {
      await openAdministration(person, "User Manager");
      await person.click(person.find("link", login));
      await person.overwrite("#modify_usermail", mail);
      await person.overwrite("#modify_usergroups", groups);
      await person.click(person.find("button", "Save Changes"));
    },
    change: (tables, { login, mail, groups }) => updateRow(tables.users, { login }, { mail, groups }),
  },
  {
    name: "grant-permission",
    task: "Give a group a permission on a page",
    startPath: "/doku.php",
    shown: { page: "dome", group: "guides", permission: "Edit" },
    asked: { page: "library", group: "students", permission: "Read" },
    async perform(person, { page, group, permission }) {
      await openAdministration(person, "Access Control List Management");
      await person.click(person.find("link", page, "#acl__tree"));
      await person.choose("#acl__user select", "Group:");
      await person.typeInto("#acl__user input[name=acl_w]", group);
      await person.click(person.find("button", "Select"));
      await person.click(person.page.locator("#acl__info label", { hasText: permission }));
      await person.click(person.find("button", "Save", "#acl__info"));
    },
    change: (tables, { page, group, permission }) => tables.rules.push({ page, subject: `@${group}`, level: PERMISSION_LEVELS[permission] }),
  },
  {
    name: "delete-users",
    task: "Delete two users",
    startPath: "/doku.php",
    shown: { first: "nebula", second: "zenith" },
    asked: { first: "meteor", second: "quasar" },
    refused: { second: "aurora" },
    async perform(person, { first, second }) {
      await openAdministration(person, "User Manager");
      for (const login of [first, second]) await person.click(person.findWithText("tr.user_info", login).getByRole("checkbox"));
      await person.click(person.find("button", "Delete Selected"));
    },
    change(tables, { first, second }) {
      for (const login of [first, second]) removeRow(tables.users, { login });
    },
  },
];

/** @type {App} */
export default {
  install: () => installDebianPackages("dokuwiki", "php-cli", "php-xml", "php-mbstring"),
  seed,
  start: (site) => servePhp(site, PROGRAM, "/doku.php"),
  async signIn(person, site) {
    await person.page.goto(`${site.url}/doku.php?do=login`);
    await person.page.fill("#dw__login [name=u]", USER);
    await person.page.fill("#dw__login [name=p]", PASSWORD);
    await person.press("Enter");
    await person.see(person.find("link", "Log Out"));
  },
  async read(site) {
    const changeLogs = readFiles(join(site.data, "wiki/meta")).filter(({ path }) => /^[^_].*\.changes$/.test(path));
    const changes = changeLogs.flatMap(({ text }) => text.trim().split("\n")).map((line) => line.split("\t"));
    const accounts = readSettingLines(join(site.data, "conf/users.auth.php")).map((line) => line.split(":"));
    const rules = readSettingLines(join(site.data, "conf/acl.auth.php")).map((line) => line.split("\t"));
    return {
      // The wiki itself adds and removes blank lines around a section that is edited.
      pages: readFiles(join(site.data, "wiki/pages")).map(({ path, text }) => ({ page: path.replace(/\.txt$/, ""), text: text.trim().replace(/\s+/g, " ") })),
      // It also logs the seeded pages as changes of its own, when it first notices them.
      revisions: changes.filter(([, , , , author]) => author === USER).map(([, , , page, , summary]) => ({ page, summary })),
      users: accounts.map(([login, hash, name, mail, groups]) => ({ login, hash, name, mail, groups })),
      rules: rules.map(([page, subject, level]) => ({ page, subject, level })),
    };
  },
  chores,
};
