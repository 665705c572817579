// MediaWiki, the wiki behind Wikipedia. Its pages are drawn on the server, and scripts then replace the form fields with OOUI widgets.

import { appendFileSync } from "node:fs";
import { join } from "node:path";

import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { findRow, removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const PROGRAM = "/usr/share/mediawiki";
const USER = "Curator";
const PASSWORD = "made-up-Password-1";
const START_PATH = "/index.php?title=Main_Page";
const PAGES = {
  "Main Page": "Welcome to the garden.\n\n* [[Opening hours]]\n* [[House rules]]\n* [[Price list]]\n* [[:Category:Drafts|Drafts]]",
  "Opening hours": "The gates open at nine.",
  "House rules": "Keep to the paths.",
  "Price list": "A day ticket costs four coins.",
  "Palm house": "It is kept warm all year.",
  "Palm house boiler": "It is serviced each autumn.",
  "Lily pond": "It is one metre deep.",
  "Lily pond pump": "It runs only by day.",
  "Herb bed": "Thyme grows along its edge.",
  "Rock garden": "It faces south.",
  "Tool shed": "The spades hang on the left.",
  "Spring fair": "The stalls are not settled.\n\n[[Category:Drafts]]",
  "Seed swap": "No date has been found.\n\n[[Category:Drafts]]",
  "Seed swap poster": "It needs a picture.\n\n[[Category:Drafts]]",
  "Winter walk": "The route is open.\n\n[[Category:Drafts]]",
  "Category:Drafts": "These pages are not finished.",
};
/** @type {Record<string, string>} */
const PROTECTION_LEVELS = { "Allow only autoconfirmed users": "autoconfirmed", "Allow only administrators": "sysop" };

/** @type {(site: Site, script: string, ...words: string[]) => Promise<string>} */
const maintain = (site, script, ...words) =>
  site.run(["php", "-d", `auto_prepend_file=${site.data}/prepend.php`, `${PROGRAM}/maintenance/${script}.php`, ...words]);

/** @param {Site} site */
async function seed(site) {
  site.write("prepend.php", `<?php define('MW_CONFIG_FILE', '${site.data}/LocalSettings.php');`);
  const options = { dbtype: "sqlite", dbname: "wiki", dbpath: join(site.data, "db"), confpath: site.data, server: site.url, skins: "Vector", pass: PASSWORD };
  await maintain(site, "install", ...Object.entries(options).map(([name, value]) => `--${name}=${value}`), "--scriptpath=", "Garden", USER);
  const settings = {
    Pingback: false,
    UseInstantCommons: false,
    EnableEmail: false,
    // Debian puts the cache and the logs in folders of the system.
    CacheDirectory: join(site.data, "cache"),
    DBerrorLog: false,
    DebugLogGroups: [],
    // A cache in PHP's memory would depend on which extensions the machine has.
    MainCacheType: 0,
  };
  const assignments = Object.entries(settings).map(([name, value]) => `$wg${name} = ${JSON.stringify(value)};\n`);
  appendFileSync(join(site.data, "LocalSettings.php"), assignments.join(""));
  for (const [title, text] of Object.entries(PAGES)) site.write(`pages/${title}.txt`, text);
  await maintain(site, "importTextFiles", "--overwrite", ...Object.keys(PAGES).map((title) => `pages/${title}.txt`));
  await maintain(site, "refreshLinks");
  await maintain(site, "rebuildtextindex");
  await maintain(site, "runJobs");
}

/** A whole title leads straight to its page, and any other text to the search results. @type {(person: Person, text: string) => Promise<void>} */
async function search(person, text) {
  await person.typeInto("#searchInput", text);
  await person.press("Enter");
}

/** @type {(person: Person, action: string) => Promise<void>} */
async function chooseFromMore(person, action) {
  await person.click("#p-cactions-checkbox");
  await person.click(person.find("link", action, "#p-cactions"));
}

/** @type {(person: Person, field: string, label: string) => Promise<void>} */
async function chooseInWidget(person, field, label) {
  await person.click(`${field} .oo-ui-dropdownWidget-handle`);
  await person.click(person.find("option", label));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "write-article",
    task: "Create an article",
    startPath: START_PATH,
    shown: { title: "Compost heap", text: "It is turned every second week.", summary: "Start the article" },
    asked: { title: "Bee hives", text: "Three of them stand behind the orchard.", summary: "Describe the hives" },
    async perform(person, { title, text, summary }) {
      await search(person, title);
      await person.click(person.find("link", title, ".mw-search-createlink"));
      await person.typeInto("#wpTextbox1", text);
      await person.typeInto("#wpSummary", summary);
      await person.click(person.find("button", "Save page"));
    },
    change(tables, { title, text, summary }) {
      tables.pages.push({ namespace: 0, title, text });
      tables.edits.push({ title, summary, minor: 0 });
    },
  },
  {
    name: "extend-article",
    task: "Find an article and add a sentence to it as a minor edit",
    startPath: START_PATH,
    shown: { title: "Palm house", sentence: "Please close both doors.", summary: "Mention the doors" },
    asked: { title: "Lily pond", sentence: "Do not feed the carp.", summary: "Add a note on the fish" },
    async perform(person, { title, sentence, summary }) {
      await search(person, title);
      await person.click(person.find("link", "Edit", "#p-views"));
      await person.click("#wpTextbox1");
      await person.press("ControlOrMeta+End");
      await person.type(sentence);
      await person.typeInto("#wpSummary", summary);
      await person.click(person.find("checkbox", "This is a minor edit"));
      await person.click(person.find("button", "Save changes"));
    },
    change(tables, { title, sentence, summary }) {
      findRow(tables.pages, { title }).text += `\n${sentence}`;
      tables.edits.push({ title, summary, minor: 1 });
    },
  },
  {
    name: "rename-article",
    task: "Move an article to a new title without leaving a redirect",
    startPath: "/index.php?title=Special:AllPages",
    shown: { title: "Herb bed", newTitle: "Kitchen garden", reason: "It has vegetables now" },
    asked: { title: "Rock garden", newTitle: "Alpine slope", reason: "Match the new sign" },
    refused: { newTitle: "Alpine [slope]" },
    async perform(person, { title, newTitle, reason }) {
      await person.click(person.find("link", title, ".mw-allpages-body"));
      await chooseFromMore(person, "Move");
      await person.overwrite("#wpNewTitleMain input", newTitle);
      await person.typeInto("#wpReason input", reason);
      await person.click(person.find("checkbox", "Leave a redirect behind"));
      await person.click(person.find("button", "Move page"));
    },
    change(tables, { title, newTitle, reason }) {
      updateRow(tables.pages, { title }, { title: newTitle });
      tables.log.push({ action: "move", title, reason });
    },
  },
  {
    name: "protect-article",
    task: "Restrict who may edit and move an article",
    startPath: START_PATH,
    shown: { title: "Opening hours", level: "Allow only administrators", reason: "Only the office sets these" },
    asked: { title: "House rules", level: "Allow only autoconfirmed users", reason: "Too many jokes were added" },
    async perform(person, { title, level, reason }) {
      await person.click(person.find("link", title, "#mw-content-text"));
      await chooseFromMore(person, "Protect");
      await chooseInWidget(person, "#mwProtect-level-edit", level);
      await person.typeInto("#mwProtect-reason input", reason);
      await person.click(person.find("button", "Confirm"));
    },
    change(tables, { title, level, reason }) {
      for (const action of ["edit", "move"]) tables.protections.push({ title, action, level: PROTECTION_LEVELS[level], expiry: "infinity" });
      tables.log.push({ action: "protect", title, reason });
    },
  },
  {
    name: "delete-draft",
    task: "Delete a page from the category of drafts",
    startPath: START_PATH,
    shown: { title: "Spring fair", reason: "Author request", detail: "The fair is off" },
    asked: { title: "Seed swap", reason: "Copyright violation", detail: "Copied from a leaflet" },
    refused: { title: "Summer concert" },
    async perform(person, { title, reason, detail }) {
      await person.click(person.find("link", "Drafts"));
      await person.click(person.find("link", title, "#mw-pages"));
      await chooseFromMore(person, "Delete");
      await chooseInWidget(person, "#deleteconfirm", reason);
      await person.overwrite("#wpReason", detail);
      await person.click(person.find("button", "Delete page"));
    },
    change(tables, { title, reason, detail }) {
      removeRow(tables.pages, { title });
      tables.log.push({ action: "delete", title, reason: `${reason}: ${detail}` });
    },
  },
];

/** @type {App} */
export default {
  install: () => installDebianPackages("mediawiki", "php-cli", "php-sqlite3", "sqlite3"),
  seed,
  start: (site) => servePhp(site, PROGRAM, START_PATH),
  async signIn(person, site) {
    await person.page.goto(`${site.url}/index.php?title=Special:UserLogin`);
    await person.page.fill("#wpName1", USER);
    await person.page.fill("#wpPassword1", PASSWORD);
    await person.press("Enter");
    await person.see("#pt-logout");
  },
  // The watchlist is left out, because the wiki adds to it by itself.
  read: (site) =>
    site.querySqlite("db/wiki.sqlite", {
      pages: `select page_namespace namespace, replace(page_title, '_', ' ') title, cast(old_text as text) text
        from page join slots on slot_revision_id = page_latest join content on content_id = slot_content_id
        join text on 'tt:' || old_id = cast(content_address as text)`,
      // Moving or protecting a page adds a revision that keeps the content of an earlier one.
      edits: `select replace(page_title, '_', ' ') title, cast(comment_text as text) summary, rev_minor_edit minor
        from revision join page on page_id = rev_page join slots on slot_revision_id = rev_id join actor on actor_id = rev_actor
        join revision_comment_temp on revcomment_rev = rev_id join comment on comment_id = revcomment_comment_id
        where slot_origin = rev_id and cast(actor_name as text) = '${USER}'`,
      protections: `select replace(page_title, '_', ' ') title, cast(pr_type as text) action, cast(pr_level as text) level, cast(pr_expiry as text) expiry
        from page_restrictions join page on page_id = pr_page`,
      log: `select cast(log_action as text) action, replace(log_title, '_', ' ') title, cast(comment_text as text) reason
        from logging join comment on comment_id = log_comment_id where cast(log_type as text) not in ('create', 'patrol')`,
    }),
  chores,
};
