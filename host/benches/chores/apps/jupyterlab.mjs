// JupyterLab, a workbench for notebooks. It is one page, with menus of its own, a file browser and CodeMirror editors.

import { rmSync } from "node:fs";
import { join } from "node:path";

import { readFiles } from "../files.mjs";
import { installPythonPackages } from "../packages.mjs";
import { findRow, removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 * @import { Row } from "../tables.mjs"
 */

const TOKEN = "made-up-token";
const AUTHORIZATION = { Authorization: `token ${TOKEN}` };

const FILES = {
  "archive/readme.txt": "Finished surveys go here.\n",
  "outbox/readme.txt": "Files to share go here.\n",
  "moths/sightings.txt": "garden tiger\n",
  "beetles/traps.txt": "under the oak\n",
  "counts-june.csv": "species,count\nladybird,4\n",
  "counts-july.csv": "species,count\nladybird,9\n",
  "draft.md": "# Methods\n",
  "ideas.md": "# Next season\n",
  "run-1.log": "finished\n",
  "run-2.log": "finished\n",
  "run-12.log": "finished\n",
  "run-3.log": "finished\n",
  "run-4.log": "finished\n",
};

/** @param {Site} site */
async function seed(site) {
  for (const [path, text] of Object.entries(FILES)) site.write(`project/${path}`, text);
  const settings = {
    ServerApp: { ip: "127.0.0.1", port: site.port, port_retries: 0, open_browser: false, allow_root: true, root_dir: join(site.data, "project") },
    IdentityProvider: { token: TOKEN },
    LabApp: { news_url: null, check_for_updates_class: "jupyterlab.NeverCheckForUpdate", extension_manager: "readonly" },
  };
  site.write(".jupyter/jupyter_server_config.json", JSON.stringify(settings));
  site.write(".jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings", '{ "fetchNews": "false" }');
}

/** @type {(person: Person, name: string) => import("playwright-core").Locator} */
const findFile = (person, name) => person.page.locator(".jp-DirListing-content").getByText(name, { exact: true });

/** @type {(person: Person, label: string | RegExp) => Promise<void>} */
const chooseFromMenu = (person, label) => person.click(person.page.locator(".lm-Menu-itemLabel:visible").getByText(label, { exact: true }));

/** @type {Chore[]} */
const chores = [
  {
    name: "run-notebook",
    task: "Run a calculation in a new notebook and save it",
    startPath: "/lab",
    shown: { code: "36 * 14", name: "transects" },
    asked: { code: "1250 / 8", name: "density" },
    async perform(person, { code, name }) {
      await person.click(".jp-LauncherCard[data-category=Notebook]");
      await person.see(person.page.getByText("| Idle"));
      await person.typeInto(".jp-Notebook .cm-content", code);
      await person.press("Shift+Enter");
      await person.see(".jp-OutputArea-output");
      await person.press("ControlOrMeta+s");
      await person.see(".jp-Dialog input[type=text], .jp-Dialog input:not([type])");
      await person.type(name);
      await person.click(".jp-Dialog .jp-mod-accept");
    },
    change(tables, { code, name }) {
      tables.files.push({ path: `${name}.ipynb` });
      tables.cells.push({ path: `${name}.ipynb`, code, outputs: "execute_result" });
    },
  },
  {
    name: "append-line",
    task: "Add a line to a text file in a folder",
    startPath: "/lab",
    shown: { folder: "moths", file: "sightings.txt", line: "elephant hawk moth" },
    asked: { folder: "beetles", file: "traps.txt", line: "beside the compost heap" },
    async perform(person, { folder, file, line }) {
      await person.doubleClick(findFile(person, folder));
      await person.doubleClick(findFile(person, file));
      await person.typeInto(".jp-FileEditor .cm-line:last-child", line);
      await person.click(person.find("menuitem", "File"));
      await chooseFromMenu(person, "Save Text");
    },
    change(tables, { folder, file, line }) {
      findRow(tables.files, { path: `${folder}/${file}` }).text += line;
    },
  },
  {
    name: "rename-file",
    task: "Rename a file",
    startPath: "/lab",
    shown: { file: "draft.md", name: "methods.md" },
    asked: { file: "ideas.md", name: "plans.md" },
    refused: { file: "notes.md" },
    async perform(person, { file, name }) {
      await person.rightClick(findFile(person, file));
      await chooseFromMenu(person, "Rename");
      await person.press("ControlOrMeta+a");
      await person.type(name);
      await person.press("Enter");
    },
    change: (tables, { file, name }) => updateRow(tables.files, { path: file }, { path: name }),
  },
  {
    name: "move-file",
    task: "Move a file into a folder",
    startPath: "/lab",
    shown: { file: "counts-june.csv", folder: "archive" },
    asked: { file: "counts-july.csv", folder: "outbox" },
    async perform(person, { file, folder }) {
      await person.drag(findFile(person, file), findFile(person, folder));
    },
    change: (tables, { file, folder }) => updateRow(tables.files, { path: file }, { path: `${folder}/${file}` }),
  },
  {
    name: "delete-files",
    task: "Delete two files",
    startPath: "/lab",
    shown: { first: "run-3.log", second: "run-4.log" },
    asked: { first: "run-1.log", second: "run-2.log" },
    refused: { second: "run-5.log" },
    async perform(person, { first, second }) {
      await person.click(findFile(person, first));
      await person.click(findFile(person, second), { modifiers: ["ControlOrMeta"] });
      await person.rightClick(findFile(person, second));
      await chooseFromMenu(person, "Move to Trash");
      await person.click(".jp-Dialog .jp-mod-accept");
    },
    change(tables, { first, second }) {
      for (const path of [first, second]) removeRow(tables.files, { path });
    },
  },
];

/** Running a cell adds an empty one below it, which is left out. @type {(path: string, text: string) => Row[]} */
function listCells(path, text) {
  /** @type {{ source: string[], outputs?: Row[] }[]} */
  const cells = JSON.parse(text).cells;
  const rows = cells.map(({ source, outputs }) => ({ path, code: source.join(""), outputs: outputs?.map((output) => output.output_type).join() }));
  return rows.filter(({ code }) => code !== "");
}

/** @type {App} */
export default {
  install: (folder) => installPythonPackages(folder, "jupyterlab==4.6.7"),
  seed,
  start: (site) => site.serve(["jupyter-lab"], () => site.answers("/api")),
  async signIn(person, site) {
    await person.page.goto(`${site.url}/login`);
    await person.page.fill("#password_input", TOKEN);
    await person.press("Enter");
    await person.see(findFile(person, "archive"));
  },
  async tidy(site) {
    for (const { id } of await site.request("GET", "/api/sessions", undefined, AUTHORIZATION)) {
      await site.request("DELETE", `/api/sessions/${id}`, undefined, AUTHORIZATION);
    }
    rmSync(join(site.data, ".jupyter/lab/workspaces"), { recursive: true, force: true });
  },
  async read(site) {
    // Checkpoints, and files that are being saved, have hidden names.
    const files = readFiles(join(site.data, "project")).filter(({ path }) => !/(^|\/)\./.test(path));
    return {
      files: files.map(({ path, text }) => (path.endsWith(".ipynb") ? { path } : { path, text })),
      cells: files.filter(({ path }) => path.endsWith(".ipynb")).flatMap(({ path, text }) => listCells(path, text)),
    };
  },
  chores,
};
