// MLflow, a tracker of experiments. It is a React app whose routes are in the URL's fragment.

import { installDebianPackages, installPythonPackages } from "../packages.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Site } from "../site.mjs"
 */

const DATABASE = "tracking.sqlite3";
const DIALOG = "[role=dialog]:visible";
const EXPERIMENTS = ["birdsong", "leaf-shapes", "pollen-counts", "river-levels", "snow-depth"];
const RUNS = ["small-net", "wide-net", "deep-net"];
const MODELS = ["call-spotter", "leaf-sorter", "leaf-sorter-mini", "pollen-guesser", "flood-warner"];

const SETTINGS = {
  MLFLOW_DISABLE_TELEMETRY: "true",
  MLFLOW_MODEL_CATALOG_URI: "",
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false",
  MLFLOW_ENABLE_ASSISTANT_SANDBOX: "false",
};

/** @param {string} folder */
async function install(folder) {
  await installDebianPackages("sqlite3");
  await installPythonPackages(folder, "mlflow==3.19.0");
}

/** @param {Site} site */
function start(site) {
  const flags = [`--backend-store-uri=sqlite:///${DATABASE}`, "--host=127.0.0.1", `--port=${site.port}`, "--workers=1"];
  return site.serve(["mlflow", "server", ...flags], () => site.answers("/health"), { env: SETTINGS });
}

/** @param {Site} site */
async function seed(site) {
  await start(site);
  /** @type {(path: string, body: object) => Promise<any>} */
  const post = (path, body) => site.request("POST", `/api/2.0/mlflow/${path}`, body);
  // Without this tag, the page asks what kind of experiment each one is.
  const tags = [{ key: "mlflow.experimentKind", value: "custom_model_development" }];
  for (const name of EXPERIMENTS) await post("experiments/create", { name, tags });
  for (const name of RUNS) {
    const began = Date.parse("2024-05-06T10:00:00Z");
    const { run_id } = (await post("runs/create", { experiment_id: "1", run_name: name, start_time: began })).run.info;
    await post("runs/update", { run_id, status: "FINISHED", end_time: began + 90_000 });
  }
  for (const name of MODELS) await post("registered-models/create", { name });
}

/** @type {Chore[]} */
const chores = [
  {
    name: "create-experiment",
    task: "Create an experiment",
    startPath: "/#/experiments",
    shown: { name: "tide-heights" },
    asked: { name: "cloud-cover" },
    refused: { name: "snow-depth" },
    async perform(person, { name }) {
      await person.click(person.find("button", "Create"));
      await person.typeInto(person.page.locator(DIALOG).getByRole("textbox").first(), name);
      await person.click(person.find("button", "Create", DIALOG));
    },
    change: (tables, { name }) => tables.experiments.push({ name, stage: "active" }),
  },
  {
    name: "tag-run",
    task: "Tag a run",
    startPath: "/#/experiments",
    shown: { run: "small-net", tag: "dataset", value: "dawn chorus" },
    asked: { run: "deep-net", tag: "hardware", value: "one laptop" },
    async perform(person, { run, tag, value }) {
      await person.click(person.find("link", "birdsong"));
      await person.click(person.find("link", run));
      await person.click(person.find("button", "Add tags"));
      await person.typeInto(person.page.locator(DIALOG).getByRole("combobox"), tag);
      await person.press("Enter");
      await person.typeInto(person.page.locator(DIALOG).getByRole("textbox").last(), value);
      await person.click(person.find("button", "Add tag", DIALOG));
      await person.click(person.find("button", /^Save/, DIALOG));
    },
    change: (tables, values) => tables.runTags.push({ ...values }),
  },
  {
    name: "retire-experiments",
    task: "Delete two experiments",
    startPath: "/#/experiments",
    shown: { first: "leaf-shapes", second: "pollen-counts" },
    asked: { first: "river-levels", second: "snow-depth" },
    async perform(person, { first, second }) {
      for (const name of [first, second]) await person.click(person.findWithText("[role=row]", name).getByRole("checkbox"));
      await person.click(person.find("button", "Delete"));
      await person.click(person.find("button", /^Delete/, DIALOG));
    },
    change(tables, { first, second }) {
      for (const name of [first, second]) updateRow(tables.experiments, { name }, { stage: "deleted" });
    },
  },
  {
    name: "describe-model",
    task: "Describe a registered model",
    startPath: "/#/models",
    shown: { model: "call-spotter", description: "Finds owls in night recordings." },
    asked: { model: "flood-warner", description: "Looks six hours ahead." },
    async perform(person, { model, description }) {
      await person.click(person.find("link", model));
      await person.click(person.find("button", "Edit"));
      await person.typeInto("textarea:visible", description);
      await person.click(person.find("button", "Save"));
    },
    change: (tables, { model, description }) => updateRow(tables.models, { name: model }, { description }),
  },
  {
    name: "delete-model",
    task: "Delete a registered model",
    startPath: "/#/models",
    shown: { model: "pollen-guesser" },
    asked: { model: "leaf-sorter" },
    refused: { model: "sorter-mini" },
    async perform(person, { model }) {
      await person.click(person.find("link", model));
      await person.click("[data-testid=overflow-menu-trigger]");
      await person.click(person.find("menuitem", "Delete"));
      await person.click(person.find("button", "Delete", DIALOG));
    },
    change: (tables, { model }) => removeRow(tables.models, { name: model }),
  },
];

/** @type {App} */
export default {
  install,
  seed,
  start,
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.click(person.find("button", "Model training"));
    // This closes the assistant's panel, and the next one an announcement.
    await person.click(person.find("button", "Close"));
    await person.click(person.find("link", "Model registry"));
    await person.click(person.find("button", "Close", DIALOG));
  },
  read: (site) =>
    site.querySqlite(DATABASE, {
      experiments: "select name, lifecycle_stage stage from experiments",
      experimentTags: "select name experiment, key tag, value from experiment_tags join experiments using (experiment_id) where key not like 'mlflow.%'",
      runs: "select name, lifecycle_stage stage from runs",
      runTags: "select name run, key tag, value from tags join runs using (run_uuid) where key not like 'mlflow.%'",
      models: "select name, coalesce(description, '') description from registered_models",
    }),
  chores,
};
