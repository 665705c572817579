// Superset, a tool for charts and dashboards. It is a React app built with Ant Design. Its only source of data is a made-up SQLite file.

import { installDebianPackages, installPythonPackages } from "../packages.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "operator";
const PASSWORD = "made-up-Password-1";
const HOME = "/superset/welcome/";
const DIALOG = "[role=dialog]:visible";
const METADATA = ".superset/superset.db";
const ENVIRONMENT = { env: { SUPERSET_CONFIG_PATH: "superset_config.py", SCARF_ANALYTICS: "false" } };

// Superset imports the first two without requiring them, and allows newer versions of the others than it was released with.
const LIBRARIES = ["rich", "cachetools", "flask==2.3.3", "flask-appbuilder==5.0.2", "flask-caching==2.3.1", "flask-limiter==3.12", "flask-sqlalchemy==2.5.1"];

// The Scarf pixel is compiled into the published pages, so only the content security policy can turn it off.
const SETTINGS = `
from superset.config import TALISMAN_CONFIG

SECRET_KEY = "${"made-up-key-".repeat(4)}"
TALISMAN_CONFIG["content_security_policy"]["img-src"] = ["'self'", "blob:", "data:"]
TALISMAN_CONFIG["content_security_policy"]["connect-src"] = ["'self'"]
`;

const SOURCE_TABLES = ["books", "fines", "loans", "loans_archive", "orders", "reservations"]
  .map((name) => `create table ${name} (branch text, amount integer); insert into ${name} values ('Central', 12), ('Hilltop', 7), ('Riverside', 31);`)
  .join("\n");

const SAMPLE_DATA = `
import json, os
from superset.app import create_app

with create_app().app_context():
    from superset import appbuilder, db, security_manager
    from superset.connectors.sqla.models import SqlaTable
    from superset.models.core import Database
    from superset.models.dashboard import Dashboard
    from superset.models.slice import Slice

    appbuilder.add_permissions(update_perms=True)
    security_manager.sync_role_definitions()
    user = security_manager.add_user("${USER}", "Library", "Operator", "operator@example.test", security_manager.find_role("Admin"), "${PASSWORD}")
    database = Database(database_name="Library", sqlalchemy_uri="sqlite:///" + os.path.abspath("library.db"))
    dataset = SqlaTable(table_name="loans", schema="main", database=database, owners=[user])
    db.session.add(dataset)
    db.session.flush()
    dataset.fetch_metadata()
    params = json.dumps({"viz_type": "table", "query_mode": "raw", "all_columns": ["branch", "amount"]})
    for name in ["Busiest days", "Late returns", "Late returns by branch", "Loans per month", "New members", "Popular titles"]:
        db.session.add(Slice(slice_name=name, viz_type="table", datasource_type="table", datasource_id=dataset.id, params=params, owners=[user]))
    for title in ["Branch overview", "Budget draft", "Old stock report", "Old stock report copy", "Spring campaign", "Trial board", "Yearly review"]:
        db.session.add(Dashboard(dashboard_title=title, published=True, owners=[user]))
    db.session.commit()
`;

/** @param {Site} site */
async function seed(site) {
  site.write("superset_config.py", SETTINGS);
  await site.run(["sqlite3", "library.db", SOURCE_TABLES]);
  await site.run(["superset", "db", "upgrade"], ENVIRONMENT);
  await site.run(["python", "-c", SAMPLE_DATA], ENVIRONMENT);
}

/** @type {(person: Person, section: string) => Promise<void>} */
const openSection = (person, section) => person.click(person.page.locator("#main-menu").getByText(section, { exact: true }));

/** @type {(person: Person, list: import("../person.mjs").Target, label: string) => Promise<void>} */
async function pick(person, list, label) {
  await person.click(list);
  await person.click(person.findWithText(".ant-select-item-option:visible", label));
}

/** @type {(person: Person, name: RegExp) => import("playwright-core").Locator} */
const findList = (person, name) => person.page.locator(".ant-select").filter({ has: person.page.getByRole("combobox", { name }) });

/** @type {Chore[]} */
const chores = [
  {
    name: "add-dataset",
    task: "Make a dataset from a table of the database",
    startPath: HOME,
    shown: { table: "fines" },
    asked: { table: "reservations" },
    refused: { table: "invoices" },
    async perform(person, { table }) {
      await openSection(person, "Datasets");
      await person.click(person.find("button", /Dataset$/).last());
      await pick(person, findList(person, /database/i), "Library");
      await pick(person, findList(person, /schema/i), "main");
      await pick(person, findList(person, /table/i), table);
      await person.click(person.find("button", /^Create and explore dataset/));
    },
    change: (tables, { table }) => tables.datasets.push({ name: table, schema: "main", source: "Library" }),
  },
  {
    name: "rename-chart",
    task: "Find a chart, rename it and describe it",
    startPath: HOME,
    shown: { chart: "New members", name: "Members who joined", description: "Counted when the card is issued" },
    asked: { chart: "Late returns", name: "Overdue books", description: "More than three days late" },
    async perform(person, { chart, name, description }) {
      await openSection(person, "Charts");
      await person.typeInto(person.page.getByPlaceholder("Type a value").first(), chart);
      await person.press("Enter");
      const row = person.findWithText("tbody tr", chart);
      await person.hover(row);
      await person.click(row.locator("[aria-label^=edit]"));
      await person.overwrite(person.find("textbox", "Name", DIALOG), name);
      await person.typeInto(`${DIALOG} textarea`, description);
      await person.click(person.find("button", "Save", DIALOG));
    },
    change: (tables, { chart, name, description }) => updateRow(tables.charts, { name: chart }, { name, description }),
  },
  {
    name: "add-user",
    task: "Add an account with a role",
    startPath: HOME,
    shown: { first: "Riverside", last: "Desk", username: "frontdesk", email: "frontdesk@example.test", role: "Gamma" },
    asked: { first: "Hilltop", last: "Office", username: "backoffice", email: "backoffice@example.test", role: "Alpha" },
    refused: { username: USER },
    async perform(person, { first, last, username, email, role }) {
      await person.hover(person.find("menuitem", /Settings/));
      await person.click(person.find("link", "List Users"));
      await person.click(person.find("button", /User$/));
      await person.typeInto(`${DIALOG} [name=first_name]`, first);
      await person.typeInto(`${DIALOG} [name=last_name]`, last);
      await person.typeInto(`${DIALOG} [name=username]`, username);
      await person.typeInto(`${DIALOG} [name=email]`, email);
      await pick(person, person.page.locator(`${DIALOG} .ant-select`).first(), role);
      await person.click(`${DIALOG} .ant-modal-title`);
      await person.typeInto(`${DIALOG} [name=password]`, PASSWORD);
      await person.typeInto(`${DIALOG} [name=confirmPassword]`, PASSWORD);
      await person.click(person.find("button", "Save", DIALOG));
    },
    change: (tables, values) => tables.users.push({ ...values }),
  },
  {
    name: "save-query",
    task: "Write a query in SQL Lab and save it",
    startPath: HOME,
    shown: { name: "Large orders", query: "select branch from orders where amount > 10" },
    asked: { name: "Small fines", query: "select amount from fines where amount < 20" },
    async perform(person, { name, query }) {
      await person.hover(person.find("menuitem", /SQL$/));
      await person.click(person.find("link", "Saved Queries"));
      await person.click(person.find("button", /Query$/).last());
      await person.overwrite(".ace_content:visible", query);
      await person.click(person.find("button", /^save$/i));
      await person.overwrite(person.page.locator(`${DIALOG} input`).first(), name);
      await person.click(person.find("button", "Save", DIALOG));
    },
    change: (tables, values) => tables.queries.push({ ...values }),
  },
  {
    name: "delete-dashboards",
    task: "Delete two dashboards",
    startPath: HOME,
    shown: { first: "Budget draft", second: "Trial board" },
    asked: { first: "Old stock report", second: "Spring campaign" },
    async perform(person, { first, second }) {
      await openSection(person, "Dashboards");
      await person.click(person.find("button", "Bulk select"));
      for (const title of [first, second]) await person.click(person.findWithText("tbody tr", title).locator(".ant-checkbox"));
      await person.click(person.find("button", "Delete"));
      await person.typeInto(`${DIALOG} input`, "DELETE");
      await person.click(person.find("button", "Delete", DIALOG));
    },
    change(tables, { first, second }) {
      for (const title of [first, second]) removeRow(tables.dashboards, { title });
    },
  },
];

/** @type {App} */
export default {
  async install(folder) {
    await installDebianPackages("sqlite3");
    await installPythonPackages(folder, "apache-superset==6.1.0", ...LIBRARIES);
  },
  seed,
  start: (site) =>
    site.serve(["gunicorn", "--bind", `127.0.0.1:${site.port}`, "--threads", "6", "superset.app:create_app()"], () => site.answers("/health"), ENVIRONMENT),
  async signIn(person, site) {
    await person.page.goto(`${site.url}/login/`);
    await person.page.fill("#username", USER);
    await person.page.fill("#password", PASSWORD);
    await person.press("Enter");
    await person.page.waitForURL(/welcome/);
  },
  async tidy(site) {
    await site.querySqlite(METADATA, { tabs: "delete from tab_state" });
  },
  read: (site) =>
    site.querySqlite(METADATA, {
      datasets: "select table_name name, schema, database_name source from tables join dbs on dbs.id = database_id",
      charts: "select slice_name name, coalesce(description, '') description, viz_type from slices",
      dashboards: "select dashboard_title title, published from dashboards",
      queries: "select label name, trim(sql) query from saved_query",
      users: `select first_name first, last_name last, username, email, ab_role.name role
        from ab_user left join ab_user_role on user_id = ab_user.id left join ab_role on ab_role.id = role_id`,
    }),
  chores,
};
