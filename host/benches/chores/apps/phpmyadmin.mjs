// phpMyAdmin, a database console. It swaps its pages in with Ajax, and has editable grids and dialogs.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { createMariadb, queryMariadb, runSql, socketOf, startMariadb } from "../mariadb.mjs";
import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { run } from "../processes.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 * @import { Tables } from "../tables.mjs"
 */

const USER = "curator";
const PASSWORD = "made-up-Password-1";
const DATABASE_PATH = "/index.php?route=/database/structure&db=museum";
const SCRATCH_TABLES = ["import_april", "import_march", "import_march_copy", "import_may", "old_labels"];

const SAMPLE_DATA = `
create database museum character set utf8mb4;
create user ${USER}@localhost identified by '${PASSWORD}';
grant all on museum.* to ${USER}@localhost;
use museum;
create table exhibits (code varchar(12) primary key, title varchar(60) not null, material enum('brass', 'clay', 'glass', 'wood') not null);
insert into exhibits values ('EX-101', 'Ship bell', 'brass'), ('EX-102', 'Oil jar', 'clay'), ('EX-103', 'Spinning top', 'wood');
create table shop_items (id int primary key auto_increment, item varchar(40) not null, price decimal(6, 2) not null);
insert into shop_items (item, price) values ('Postcard', 1.20), ('Poster', 8.00), ('Poster tube', 2.50), ('Tote bag', 11.00), ('Fridge magnet', 3.40);
create table rooms (id int primary key auto_increment, name varchar(40) not null);
insert into rooms (name) values ('Great hall'), ('Cellar');
create table lenders (id int primary key auto_increment, name varchar(40) not null);
insert into lenders (name) values ('Sample Trust'), ('Example Society');
create table tours (id int primary key auto_increment, name varchar(40) not null);
insert into tours (name) values ('Morning highlights'), ('Clocks and bells'), ('Behind the scenes'), ('Torchlight evening');
${SCRATCH_TABLES.map((table) => `create table ${table} (id int primary key);`).join("\n")}
`;

/** @type {(site: Site) => string} */
const describeSettings = (site) => `<?php
$cfg['blowfish_secret'] = 'a made-up key of thirty-two byte';
$cfg['Servers'][1] = ['host' => 'localhost', 'socket' => '${socketOf(site)}', 'auth_type' => 'cookie'];
$cfg['TempDir'] = '${site.data}/templates';
$cfg['VersionCheck'] = false;
$cfg['SendErrorReports'] = 'never';
`;

/** Debian's build has the path of its settings written into it, so the benchmark serves a copy. @param {string} folder */
async function install(folder) {
  await installDebianPackages("phpmyadmin", "mariadb-server", "php-cli", "php-mysql");
  await run(["cp", "--recursive", "--dereference", "--no-target-directory", "/usr/share/phpmyadmin", join(folder, "program")]);
  const vendorSettings = join(folder, "program/libraries/vendor_config.php");
  writeFileSync(vendorSettings, readFileSync(vendorSettings, "utf8").replace("'/etc/phpmyadmin/config.inc.php'", "SETTINGS_FILE"));
}

/** @type {(person: Person, table: string, action?: string) => Promise<void>} */
async function openTable(person, table, action = table) {
  await person.click(person.find("link", new RegExp(`^(${action} )?${action}$`), person.findWithText("#tablesForm tbody tr", table)));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "insert-row",
    task: "Add an exhibit to the catalogue",
    startPath: DATABASE_PATH,
    shown: { code: "EX-204", title: "Pocket sundial", material: "wood" },
    asked: { code: "EX-317", title: "Fishing float", material: "glass" },
    refused: { code: "EX-102" },
    async perform(person, { code, title, material }) {
      await openTable(person, "exhibits", "Insert");
      await person.typeInto("#field_1_3", code);
      await person.typeInto("#field_2_3", title);
      await person.choose("select#field_3_3", material);
      await person.click(person.find("button", "Go").first());
    },
    change: (tables, values) => tables.exhibits.push({ ...values }),
  },
  {
    name: "edit-cell",
    task: "Change the price of an item in the shop",
    startPath: DATABASE_PATH,
    shown: { item: "Tote bag", price: "12.50" },
    asked: { item: "Poster", price: "9.75" },
    async perform(person, { item, price }) {
      await openTable(person, "shop_items");
      await person.doubleClick(person.findWithText(".table_results tbody tr", item).locator("td.data").last());
      await person.press("ControlOrMeta+a");
      await person.type(price);
      await person.press("Enter");
    },
    change: (tables, { item, price }) => updateRow(tables.shop_items, { item }, { price }),
  },
  {
    name: "add-column",
    task: "Add a column that may be empty to a table",
    startPath: DATABASE_PATH,
    shown: { table: "rooms", column: "floor_plan", type: "VARCHAR", length: "80" },
    asked: { table: "lenders", column: "country", type: "CHAR", length: "2" },
    async perform(person, { table, column, type, length }) {
      await openTable(person, table, "Structure");
      await person.click(person.find("button", "Go", "#addColumns"));
      await person.typeInto("#field_0_1", column);
      await person.choose("#field_0_2", type);
      await person.typeInto("#field_0_3", length);
      await person.click("input.allow_null");
      await person.click(person.find("button", "Save"));
    },
    change(tables, { table, column, type, length }) {
      tables.columns.push({ table, column, type: `${type.toLowerCase()}(${length})`, nullable: "YES" });
      for (const row of tables[table]) row[column] = "NULL";
    },
  },
  {
    name: "delete-row",
    task: "Delete a tour",
    startPath: DATABASE_PATH,
    shown: { tour: "Clocks and bells" },
    asked: { tour: "Torchlight evening" },
    refused: { tour: "Morning" },
    async perform(person, { tour }) {
      await openTable(person, "tours", "Browse");
      await person.click(person.findWithText(".table_results tbody tr", tour).getByRole("link", { name: "Delete" }));
      await person.click(person.find("button", "OK"));
    },
    change: (tables, { tour }) => removeRow(tables.tours, { name: tour }),
  },
  {
    name: "drop-tables",
    task: "Drop two tables that are no longer needed",
    startPath: DATABASE_PATH,
    shown: { first: "import_april", second: "old_labels" },
    asked: { first: "import_march", second: "import_may" },
    async perform(person, { first, second }) {
      for (const table of [first, second]) await person.click(person.findWithText("#tablesForm tbody tr", table).getByRole("checkbox"));
      await person.choose("#tablesForm select[name=submit_mult]", "Drop");
      await person.click(person.find("button", "Yes"));
    },
    change(tables, { first, second }) {
      for (const table of [first, second]) removeRow(tables.columns, { table });
    },
  },
];

/** @type {App} */
export default {
  install,
  async seed(site) {
    site.write("settings.php", describeSettings(site));
    site.write("prepend.php", `<?php define('SETTINGS_FILE', '${site.data}/settings.php');`);
    await createMariadb(site);
    await runSql(site, SAMPLE_DATA);
  },
  async start(site) {
    await startMariadb(site);
    await servePhp(site, join(site.installation, "program"), "/index.php");
  },
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.page.fill("#input_username", USER);
    await person.page.fill("#input_password", PASSWORD);
    await person.press("Enter");
    await person.see("#pma_navigation");
  },
  async read(site) {
    const query = `select table_name 'table', column_name 'column', column_type type, is_nullable nullable
      from information_schema.columns where table_schema = 'museum'`;
    /** @type {Tables} */
    const tables = { columns: await queryMariadb(site, query) };
    for (const table of new Set(tables.columns.map((row) => row.table))) tables[table] = await queryMariadb(site, `select * from museum.\`${table}\``);
    return tables;
  },
  chores,
};
