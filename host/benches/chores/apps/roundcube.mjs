// Roundcube, a webmail client. Its lists are filled by Ajax and have no tick boxes, and its forms open in frames.

import { readFileSync } from "node:fs";

import { createMailbox, mailPortsOf, readMailbox, runDoveadm, startMailServers } from "../mail.mjs";
import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "boxoffice";
const PASSWORD = "made-up-Password-1";
const FOLDERS = ["Drafts", "Sent", "Trash", "Invoices", "Press", "Productions", "Tours", "Tours.Coast"];
const INBOX = [
  ["Sample Printers", "Invoice for the posters"],
  ["Example Gazette", "Interview on Thursday"],
  ["Madeup Timber", "Invoice for the stage floor"],
  ["Placeholder Radio", "Review of the first night"],
  ["Fictional Fabrics", "Velvet clearance sale"],
  ["Imaginary Lamps", "Spotlight newsletter"],
  ["Sample Printers", "Proofs of the programme"],
];

/** @type {(site: Site) => string} */
const describeSettings = (site) => `<?php
$config['db_dsnw'] = 'sqlite:///${site.data}/roundcube.db?mode=0600';
$config['imap_host'] = '127.0.0.1:${mailPortsOf(site).imap}';
$config['smtp_host'] = '127.0.0.1:${mailPortsOf(site).smtp}';
$config['smtp_user'] = '';
$config['mail_domain'] = 'example.test';
$config['des_key'] = 'a made-up key, 24 bytes.';
$config['temp_dir'] = $config['log_dir'] = '${site.data}';
$config['session_lifetime'] = 120;
$config['enable_spellcheck'] = false;
$config['plugins'] = [];
`;

/** @param {Site} site */
async function seed(site) {
  site.write("config/config.inc.php", describeSettings(site));
  site.write("prepend.php", `<?php define('RCMAIL_CONFIG_DIR', '${site.data}/config');`);
  await site.run(["cp", "/etc/roundcube/defaults.inc.php", "/etc/roundcube/mimetypes.php", "config"]);
  await site.run(["sqlite3", "roundcube.db"], { input: readFileSync("/usr/share/roundcube/SQL/sqlite.initial.sql", "utf8") });
  await createMailbox(site, USER, PASSWORD);
  await startMailServers(site, USER);
  await runDoveadm(site, ["mailbox", "create", "-u", USER, "-s", ...FOLDERS]);
  for (const [position, [sender, subject]] of INBOX.entries()) {
    const headers = [`From: ${sender} <office@example.test>`, `To: ${USER}@example.test`, `Subject: ${subject}`, `Date: ${position + 1} Mar 2025 09:00:00 +0000`];
    await runDoveadm(site, ["save", "-u", USER], `${headers.join("\n")}\n\nThis is a sample message.\n`);
  }
}

/** @type {(person: Person, subject: string) => import("playwright-core").Locator} */
const findMessage = (person, subject) => person.page.locator("#messagelist").getByText(subject, { exact: true });

/** @type {Chore[]} */
const chores = [
  {
    name: "send-message",
    task: "Send a message",
    startPath: "/?_task=mail",
    shown: { recipient: "wardrobe@example.test", subject: "Fitting on Monday", text: "Please bring the two capes." },
    asked: { recipient: "orchestra@example.test", subject: "Rehearsal moves", text: "We start an hour later." },
    refused: { recipient: "orchestra@nowhere.test" },
    async perform(person, { recipient, subject, text }) {
      await person.click("#taskmenu a.compose");
      await person.typeInto("#compose_to .recipient-input input", recipient);
      await person.typeInto("#compose-subject", subject);
      await person.typeInto("#composebody", text);
      await person.click(person.find("button", /Send$/));
    },
    change(tables, { recipient, subject, text }) {
      tables.messages.push({ folder: "Sent", subject, text, flags: "" });
      tables.deliveries.push({ recipient });
    },
  },
  {
    name: "file-messages",
    task: "Move two messages to a folder",
    startPath: "/?_task=mail",
    shown: { first: "Invoice for the posters", second: "Invoice for the stage floor", folder: "Invoices" },
    asked: { first: "Interview on Thursday", second: "Review of the first night", folder: "Press" },
    async perform(person, { first, second, folder }) {
      await person.click(findMessage(person, first));
      await person.click(findMessage(person, second), { modifiers: ["ControlOrMeta"] });
      await person.click("#messagemenulink");
      await person.click("#message-menu a.move");
      await person.click(person.page.locator("#folder-selector").getByText(folder, { exact: true }));
    },
    change(tables, { first, second, folder }) {
      for (const subject of [first, second]) updateRow(tables.messages, { subject }, { folder });
    },
  },
  {
    name: "add-contact",
    task: "Add a contact",
    startPath: "/?_task=mail",
    shown: { given: "Sample", family: "Prompter", address: "prompter@example.test" },
    asked: { given: "Madeup", family: "Juggler", address: "juggler@example.test" },
    async perform(person, { given, family, address }) {
      const form = person.page.frameLocator("#contact-frame");
      await person.click("#taskmenu a.contacts");
      await person.click("#layout-content .toolbar a.create");
      await person.typeInto(form.locator("input.ff_firstname"), given);
      await person.typeInto(form.locator("input.ff_surname"), family);
      await person.typeInto(form.locator("input.ff_email"), address);
      await person.click(form.getByRole("button", { name: "Save" }));
    },
    change: (tables, values) => tables.contacts.push({ ...values }),
  },
  {
    name: "create-folder",
    task: "Create a mail folder inside another",
    startPath: "/?_task=mail",
    shown: { name: "Pantomime", parent: "Productions" },
    asked: { name: "Highlands", parent: "Tours" },
    refused: { name: "Coast" },
    async perform(person, { name, parent }) {
      const form = person.page.frameLocator("#preferences-frame");
      await person.click("#taskmenu a.settings");
      await person.click("#settings-menu .folders a");
      await person.click("#layout-content .toolbar a.create");
      await person.typeInto(form.locator("#_name"), name);
      await person.click(form.locator("#_parent"));
      await person.click(form.locator(".select-menu").getByText(parent, { exact: true }));
      await person.click(form.getByRole("button", { name: "Save" }));
    },
    change: (tables, { name, parent }) => tables.folders.push({ folder: `${parent}.${name}` }),
  },
  {
    name: "discard-message",
    task: "Search for a sender's message and delete it",
    startPath: "/?_task=mail",
    shown: { search: "Fabrics", subject: "Velvet clearance sale" },
    asked: { search: "Lamps", subject: "Spotlight newsletter" },
    async perform(person, { search, subject }) {
      await person.typeInto("#mailsearchform", search);
      await person.press("Enter");
      await person.click(findMessage(person, subject));
      await person.click("#toolbar-menu a.delete");
    },
    change: (tables, { subject }) => updateRow(tables.messages, { subject }, { folder: "Trash" }),
  },
];

/** @type {App} */
export default {
  install: () => installDebianPackages("roundcube-core", "roundcube-sqlite3", "dovecot-imapd", "php-cli", "sqlite3"),
  seed,
  async start(site) {
    await startMailServers(site, USER);
    await servePhp(site, "/var/lib/roundcube/public_html", "/");
  },
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.page.fill("#rcmloginuser", USER);
    await person.page.fill("#rcmloginpwd", PASSWORD);
    await person.press("Enter");
    await person.see("#messagelist");
  },
  read: async (site) => ({
    ...(await readMailbox(site, USER)),
    ...(await site.querySqlite("roundcube.db", { contacts: "select firstname given, surname family, email address from contacts where not del" })),
  }),
  chores,
};
