// Node-RED, a flow editor. It draws its nodes in SVG, edits them in sliding trays, and saves only on "Deploy".

import { join } from "node:path";

import { installNodePackage } from "../packages.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 * @import { Row } from "../tables.mjs"
 */

const FLOWS = {
  Greenhouse: { timer: "Morning mist", loggers: ["Humidity log", "Vent trace"] },
  Orchard: { timer: "Frost check", loggers: ["Frost log", "Sprinkler trace"] },
  Henhouse: { timer: "Door timer", loggers: ["Door log"] },
  Beehives: { timer: "Weigh hives", loggers: ["Weight log"] },
};

const SETTINGS = {
  uiHost: "127.0.0.1",
  flowFile: "flows.json",
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { palette: { allowInstall: false } },
  editorTheme: { tours: false, palette: { catalogues: [] } },
};

const INJECT_DEFAULTS = { props: [{ p: "payload" }, { p: "topic", vt: "str" }], repeat: "", crontab: "", once: false, payloadType: "str" };
const DEBUG_DEFAULTS = { active: true, tosidebar: true, console: false, tostatus: false, complete: "payload", targetType: "msg" };

const listSampleNodes = () =>
  Object.entries(FLOWS).flatMap(([label, { timer, loggers }], flowNumber) => {
    const z = `flow${flowNumber}`;
    const debugNodes = loggers.map((name, row) => ({ ...DEBUG_DEFAULTS, id: `${z}debug${row}`, type: "debug", z, name, x: 440, y: 80 + 60 * row, wires: [] }));
    const wires = [debugNodes.map((node) => node.id)];
    return [
      { id: z, type: "tab", label, disabled: false, info: "" },
      { ...INJECT_DEFAULTS, id: `${z}inject`, type: "inject", z, name: timer, topic: "farm", payload: "tick", x: 160, y: 80, wires },
      ...debugNodes,
    ];
  });

/** @type {(person: Person, flow: string) => import("playwright-core").Locator} */
const findTab = (person, flow) => person.findWithText("#red-ui-workspace-tabs li", flow);

/** @type {(person: Person, name: string) => import("playwright-core").Locator} */
const findNode = (person, name) => person.findWithText(".red-ui-flow-node-group", name);

/** @param {Person} person */
async function deploy(person) {
  await person.click("#red-ui-header-button-deploy");
  await person.see(person.page.getByText("Successfully deployed"));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "add-flow",
    task: "Add a flow with a description",
    startPath: "/",
    shown: { name: "Pond", description: "Runs the pump at night" },
    asked: { name: "Barn", description: "Watches the hay for heat" },
    async perform(person, { name, description }) {
      await person.click("#red-ui-workspace .red-ui-tab-button.red-ui-tabs-add a");
      await person.doubleClick(findTab(person, "Flow 1"));
      await person.overwrite("#node-input-name", name);
      await person.typeInto(".red-ui-tray .monaco-editor .view-lines", description);
      await person.click(person.find("button", "Done"));
      await deploy(person);
    },
    change: (tables, values) => tables.flows.push({ ...values, disabled: false }),
  },
  {
    name: "schedule-timer",
    task: "Make an inject node repeat with another topic",
    startPath: "/",
    shown: { flow: "Orchard", node: "Frost check", topic: "trees/frost", minutes: "15" },
    asked: { flow: "Henhouse", node: "Door timer", topic: "hens/door", minutes: "40" },
    refused: { node: "Feed timer" },
    async perform(person, { flow, node, topic, minutes }) {
      await person.click(findTab(person, flow));
      await person.doubleClick(findNode(person, node));
      await person.overwrite(person.page.locator("#node-input-property-container li").last().locator(".red-ui-typedInput-input").last(), topic);
      await person.choose("#inject-time-type-select", "interval");
      await person.overwrite("#inject-time-interval-count", minutes);
      await person.choose("#inject-time-interval-units", "minutes");
      await person.click(person.find("button", "Done"));
      await deploy(person);
    },
    change: (tables, { flow, node, topic, minutes }) => updateRow(tables.nodes, { flow, name: node }, { topic, repeat: String(60 * Number(minutes)) }),
  },
  {
    name: "place-comment",
    task: "Put a comment node on a flow",
    startPath: "/",
    shown: { flow: "Henhouse", comment: "Closes at dusk" },
    asked: { flow: "Orchard", comment: "Only matters in spring" },
    async perform(person, { flow, comment }) {
      await person.click(findTab(person, flow));
      await person.drag(".red-ui-palette-node[data-palette-type=comment]", "#red-ui-workspace-chart");
      await person.doubleClick(".red-ui-flow-node-group.red-ui-flow-node-selected");
      await person.typeInto("#node-input-name", comment);
      await person.click(person.find("button", "Done"));
      await deploy(person);
    },
    change: (tables, { flow, comment }) => tables.nodes.push({ flow, type: "comment", name: comment, disabled: false }),
  },
  {
    name: "delete-node",
    task: "Search for a node and delete it",
    startPath: "/",
    shown: { node: "Sprinkler trace" },
    asked: { node: "Vent trace" },
    refused: { node: "Heater trace" },
    async perform(person, { node }) {
      await person.click("#red-ui-header-button-sidemenu");
      await person.click(person.page.locator("#menu-item-search"));
      await person.type(node);
      await person.click(person.findWithText(".red-ui-search-result", node));
      await person.click(findNode(person, node));
      await person.press("Delete");
      await deploy(person);
    },
    change(tables, { node }) {
      removeRow(tables.nodes, { name: node });
      removeRow(tables.wires, { to: node });
    },
  },
  {
    name: "disable-flow",
    task: "Disable a flow",
    startPath: "/",
    shown: { flow: "Beehives" },
    asked: { flow: "Henhouse" },
    async perform(person, { flow }) {
      await person.rightClick(findTab(person, flow));
      await person.click(person.page.locator(".red-ui-menu:visible").getByText("Disable flow"));
      await deploy(person);
    },
    change: (tables, { flow }) => updateRow(tables.flows, { name: flow }, { disabled: true }),
  },
];

/** @type {App} */
export default {
  install: (folder) => installNodePackage(folder, "node-red@4.1.18"),
  async seed(site) {
    site.write("settings.js", `module.exports = ${JSON.stringify({ ...SETTINGS, uiPort: site.port })};`);
    site.write("flows.json", JSON.stringify(listSampleNodes()));
  },
  start(site) {
    const program = join(site.installation, "node_modules/node-red/red.js");
    return site.serve([process.execPath, program, "--userDir", site.data, "--no-telemetry"], () => site.answers("/flows"));
  },
  async signIn(person, site) {
    await person.page.goto(site.url);
    await person.see(findTab(person, "Greenhouse"));
  },
  async read(site) {
    /** @type {Row[]} */
    const all = await site.request("GET", "/flows");
    const names = new Map(all.map((node) => [node.id, node.label ?? node.name]));
    const nodes = all.filter((node) => node.type !== "tab");
    return {
      flows: all.filter((node) => node.type === "tab").map(({ label, info, disabled }) => ({ name: label, description: info, disabled })),
      nodes: nodes.map(({ z: flowId, d: disabled = false, type, name, topic, payload, repeat, active }) => {
        return { flow: names.get(flowId), type, name, topic, payload, repeat, active, disabled };
      }),
      wires: nodes.flatMap((node) => (node.wires ?? []).flat().map((/** @type {string} */ id) => ({ from: node.name, to: names.get(id) }))),
    };
  },
  chores,
};
