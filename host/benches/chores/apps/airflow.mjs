// Airflow, a workflow scheduler. It is a React app built with Chakra UI. Only its web server runs, so no workflow ever starts.

import { installDebianPackages, installPythonPackages } from "../packages.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "operator";
const PASSWORD = "made-up-Password-1";
const DIALOG = "[role=dialog]:visible";
const VARIABLES = { batch_size: "200", old_region: "north", old_region_backup: "south", trial_flag: "on", trial_limit: "5", unused_path: "/srv" };
const POOLS = { scanners: { slots: 2, description: "" }, printers: { slots: 3, description: "" } };

const WORKFLOWS = `
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Param

for name in ["count_loans", "order_books", "send_reminders", "shelve_returns"]:
    params = {"branch": Param("Central", type="string"), "days": Param(7, type="integer")}
    with DAG(name, schedule=None, params=params, is_paused_upon_creation=False) as dag:
        EmptyOperator(task_id="work")
    globals()[name] = dag
`;

/** An empty key leaves the variables unencrypted, so that the judge can read them. @type {(site: Site) => string} */
const describeSettings = (site) => `
[core]
load_examples = False
fernet_key =
simple_auth_manager_users = ${USER}:admin
simple_auth_manager_passwords_file = ${site.data}/passwords.json
[api]
host = 127.0.0.1
port = ${site.port}
workers = 1
secret_key = made-up-key
[api_auth]
jwt_secret = ${"made-up-key-".repeat(6)}
`;

/** @param {Site} site */
async function seed(site) {
  site.write("airflow/airflow.cfg", describeSettings(site));
  site.write("airflow/dags/library.py", WORKFLOWS);
  site.write("passwords.json", JSON.stringify({ [USER]: PASSWORD }));
  site.write("variables.json", JSON.stringify(VARIABLES));
  site.write("pools.json", JSON.stringify(POOLS));
  await site.run(["airflow", "db", "migrate"]);
  await site.run(["airflow", "dags", "reserialize"]);
  await site.run(["airflow", "variables", "import", "variables.json"]);
  await site.run(["airflow", "pools", "import", "pools.json"]);
}

/** @type {(person: Person, section: string) => Promise<void>} */
async function openAdministration(person, section) {
  await person.click(person.find("button", "Admin"));
  await person.click(person.find("menuitem", section));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "add-variable",
    task: "Add a variable",
    startPath: "/",
    shown: { name: "loan_days", value: "21", description: "How long a book may be kept" },
    asked: { name: "fine_cents", value: "15", description: "The fine for each late day" },
    refused: { name: "batch_size" },
    async perform(person, { name, value, description }) {
      await openAdministration(person, "Variables");
      await person.click(person.find("button", "Add Variable"));
      await person.typeInto(`${DIALOG} [name=key]`, name);
      await person.typeInto(`${DIALOG} [name=value]`, value);
      await person.typeInto(`${DIALOG} [name=description]`, description);
      await person.click(person.find("button", "Save", DIALOG));
    },
    change: (tables, values) => tables.variables.push({ ...values }),
  },
  {
    name: "resize-pool",
    task: "Change the number of slots in a pool",
    startPath: "/",
    shown: { pool: "scanners", slots: "6" },
    asked: { pool: "printers", slots: "12" },
    async perform(person, { pool, slots }) {
      await openAdministration(person, "Pools");
      await person.click(person.page.locator("[data-testid=card-list] > *", { hasText: pool }).getByRole("button", { name: "Edit Pool" }));
      await person.overwrite(`${DIALOG} input[type=number]`, slots);
      await person.click(person.find("button", "Save", DIALOG));
    },
    change: (tables, { pool, slots }) => updateRow(tables.pools, { pool }, { slots: Number(slots) }),
  },
  {
    name: "trigger-workflow",
    task: "Trigger a workflow with parameters",
    startPath: "/",
    shown: { workflow: "count_loans", branch: "Riverside", days: "30" },
    asked: { workflow: "order_books", branch: "Hilltop", days: "14" },
    async perform(person, { workflow, branch, days }) {
      await person.click(person.find("link", "Dags").first());
      await person.click(person.find("link", workflow));
      await person.click(person.find("button", /^Trigger/).first());
      await person.overwrite("#element_branch", branch);
      await person.overwrite("#element_days, input[name=element_days]", days);
      await person.click(person.find("button", "Trigger", DIALOG));
    },
    change: (tables, { workflow, branch, days }) => tables.runs.push({ workflow, branch, days: Number(days) }),
  },
  {
    name: "pause-workflow",
    task: "Find a workflow and pause it",
    startPath: "/",
    shown: { workflow: "send_reminders" },
    asked: { workflow: "shelve_returns" },
    refused: { workflow: "renew_cards" },
    async perform(person, { workflow }) {
      await person.click(person.find("link", "Dags").first());
      await person.typeInto(person.page.getByPlaceholder("Search Dags"), workflow);
      await person.click(person.findWithText("[data-testid=card-list] > *", workflow).locator("[data-scope=switch][data-part=control]"));
    },
    change: (tables, { workflow }) => updateRow(tables.workflows, { workflow }, { is_paused: 1 }),
  },
  {
    name: "delete-variables",
    task: "Delete two variables",
    startPath: "/",
    shown: { first: "trial_flag", second: "unused_path" },
    asked: { first: "old_region", second: "trial_limit" },
    async perform(person, { first, second }) {
      await openAdministration(person, "Variables");
      for (const name of [first, second]) await person.click(person.findWithText("tbody tr", name).locator("[data-scope=checkbox][data-part=control]"));
      await person.click(person.find("button", "Delete"));
      await person.click(person.find("button", /^(Yes, )?Delete/, DIALOG));
    },
    change(tables, { first, second }) {
      for (const name of [first, second]) removeRow(tables.variables, { name });
    },
  },
];

/** @type {App} */
export default {
  async install(folder) {
    await installDebianPackages("sqlite3");
    await installPythonPackages(folder, "apache-airflow==3.3.2");
  },
  seed,
  start: (site) => site.serve(["airflow", "api-server"], () => site.answers("/api/v2/version")),
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.page.fill("[name=username]", USER);
    await person.page.fill("[name=password]", PASSWORD);
    await person.press("Enter");
    await person.see(person.find("button", "Admin"));
  },
  read: (site) =>
    site.querySqlite("airflow/airflow.db", {
      variables: "select key name, val value, description from variable",
      pools: "select pool, slots, coalesce(description, '') description, include_deferred from slot_pool",
      workflows: "select dag_id workflow, is_paused from dag",
      runs: "select dag_id workflow, conf ->> 'branch' branch, conf ->> 'days' days from dag_run",
    }),
  chores,
};
