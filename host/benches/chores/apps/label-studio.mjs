// Label Studio, a tool for labelling data. It is a React app, with a virtual grid of tasks and an editor inside it.

import { copyFileSync } from "node:fs";
import { join } from "node:path";

import { installDebianPackages, installPythonPackages } from "../packages.mjs";
import { run } from "../processes.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "linguist@example.test";
const PASSWORD = "made-up-Password-1";
const TOKEN = "madeuptoken";
const DATABASE = "label_studio.sqlite3";

const SETTINGS = {
  COLLECT_ANALYTICS: "false",
  LATEST_VERSION_CHECK: "false",
  SENTRY_DSN: "",
  FRONTEND_SENTRY_DSN: "",
  LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true",
};

const LABELLING_INTERFACE = `<View>
  <Text name="text" value="$text"/>
  <Choices name="mood" toName="text" choice="single"><Choice value="Praise"/><Choice value="Complaint"/><Choice value="Question"/></Choices>
</View>`;

const PROJECTS = {
  "Hotel reviews": ["Lovely sea view", "The lift was broken", "Is breakfast included", "Very soft pillows"],
  "Chat messages": ["Hello there", "Test test", "Test one", "Please ignore", "Blank line", "Where is my parcel"],
  "Cinema reviews": ["Too long by far"],
  "Bus feedback": ["Always on time"],
  "Pilot batch": [],
  "Trial import": [],
};

/** @type {Record<string, string>} */
const CONTROL_OF_TEMPLATE = { "Named Entity Recognition": "Labels", "Text Summarization": "TextArea" };

/** The migrations take a minute, so every site starts from a database that has been through them. @param {string} folder */
async function install(folder) {
  await installDebianPackages("sqlite3");
  await installPythonPackages(folder, "label-studio==1.23.2");
  const env = { PATH: process.env.PATH, HOME: folder, ...SETTINGS };
  await run([join(folder, "venv/bin/label-studio"), "version", "--data-dir", folder], { cwd: folder, env });
}

/** @param {Site} site */
function start(site) {
  const address = ["--internal-host", "127.0.0.1", "--port", String(site.port), "--no-browser"];
  const account = ["--username", USER, "--password", PASSWORD, "--user-token", TOKEN];
  return site.serve(["label-studio", "start", "--data-dir", site.data, ...address, ...account], () => site.answers("/health"), { env: SETTINGS });
}

/** @param {Site} site */
async function seed(site) {
  copyFileSync(join(site.installation, DATABASE), join(site.data, DATABASE));
  await start(site);
  const authorization = { Authorization: `Token ${TOKEN}` };
  for (const [title, texts] of Object.entries(PROJECTS)) {
    const { id } = await site.request("POST", "/api/projects/", { title, label_config: LABELLING_INTERFACE }, authorization);
    if (texts.length > 0) await site.request("POST", `/api/projects/${id}/import`, texts.map((text) => ({ text })), authorization);
  }
}

/** @type {(person: Person, project: string) => Promise<void>} */
const openProject = (person, project) => person.click(person.page.locator(".lsf-project-card__title-text", { hasText: project }));

/** @type {(person: Person, project: string, section: string) => Promise<void>} */
async function openSettings(person, project, section) {
  await openProject(person, project);
  await person.click(person.page.getByText("Settings", { exact: true }));
  await person.click(person.find("link", section));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "annotate-task",
    task: "Label a review",
    startPath: "/projects",
    shown: { text: "Lovely sea view", label: "Praise" },
    asked: { text: "The lift was broken", label: "Complaint" },
    refused: { label: "Spam" },
    async perform(person, { text, label }) {
      await openProject(person, "Hotel reviews");
      await person.click(person.page.getByText(text, { exact: true }));
      await person.click(person.page.locator("label", { hasText: label }));
      await person.click(person.find("button", /^Submit/));
    },
    change: (tables, values) => tables.annotations.push({ ...values, was_cancelled: 0 }),
  },
  {
    name: "delete-tasks",
    task: "Delete two tasks",
    startPath: "/projects",
    shown: { first: "Please ignore", second: "Blank line" },
    asked: { first: "Test test", second: "Hello there" },
    refused: { first: "Test two" },
    async perform(person, { first, second }) {
      await openProject(person, "Chat messages");
      for (const text of [first, second]) await person.click(person.findWithText(".lsf-table-row", text).getByRole("checkbox"));
      await person.click(person.find("button", "Tasks Actions"));
      await person.click(person.page.getByText("Delete Tasks", { exact: true }));
      await person.click(person.find("button", /^(OK|Confirm|Delete)/));
    },
    change(tables, { first, second }) {
      for (const text of [first, second]) removeRow(tables.tasks, { text });
    },
  },
  {
    name: "write-instructions",
    task: "Write the labelling instructions of a project",
    startPath: "/projects",
    shown: { project: "Cinema reviews", instructions: "Judge the film and not the seats." },
    asked: { project: "Bus feedback", instructions: "Count a late bus as a complaint." },
    async perform(person, { project, instructions }) {
      await openSettings(person, project, "Annotation");
      await person.click(person.page.getByText("Show before labeling"));
      await person.typeInto("textarea[name=expert_instruction]", instructions);
      await person.click(person.find("button", /^Save/));
    },
    change: (tables, { project, instructions }) => updateRow(tables.projects, { title: project }, { instructions, show_instruction: 1 }),
  },
  {
    name: "create-project",
    task: "Create a project from a template",
    startPath: "/projects",
    shown: { title: "Place names", description: "Towns in travel diaries", template: "Named Entity Recognition" },
    asked: { title: "Meeting digests", description: "One line for each meeting", template: "Text Summarization" },
    async perform(person, { title, description, template }) {
      await person.click(person.find("button", /^Create/));
      await person.overwrite("#project_name", title);
      await person.typeInto("#project_description", description);
      await person.click(person.page.getByText("Labeling Setup"));
      await person.click(person.page.getByText("Natural Language Processing"));
      await person.click(person.page.getByText(template, { exact: true }));
      await person.click(person.find("button", /^Save/));
    },
    change(tables, { title, description, template }) {
      tables.projects.push({ title, description, instructions: "", show_instruction: 0, controls: CONTROL_OF_TEMPLATE[template] });
    },
  },
  {
    name: "delete-project",
    task: "Delete a project",
    startPath: "/projects",
    shown: { project: "Pilot batch" },
    asked: { project: "Trial import" },
    async perform(person, { project }) {
      await openSettings(person, project, "Danger Zone");
      await person.click(person.find("button", "Delete Project"));
      await person.typeInto(".lsf-modal-ls input", "delete");
      await person.click(person.find("button", "Delete Project", ".lsf-modal-ls"));
    },
    change: (tables, { project }) => removeRow(tables.projects, { title: project }),
  },
];

/** @type {App} */
export default {
  install,
  seed,
  start,
  async signIn(person, site) {
    await person.page.goto(`${site.url}/user/login/`);
    await person.page.fill("#email", USER);
    await person.page.fill("#password", PASSWORD);
    await person.press("Enter");
    await person.see(person.page.getByText("Hotel reviews"));
  },
  read: (site) =>
    site.querySqlite(DATABASE, {
      projects: `select title, description, expert_instruction instructions, show_instruction,
        (select group_concat(value ->> 'type') from json_each(parsed_label_config)) controls from project where deleted_at is null`,
      tasks: "select project_id, data ->> 'text' text from task",
      annotations: `select data ->> 'text' text, result ->> '$[0].value.choices[0]' label, was_cancelled
        from task_completion join task on task.id = task_id`,
    }),
  chores,
};
