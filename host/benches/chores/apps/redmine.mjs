// Redmine, a project tracker. Its Rails forms redraw themselves when a field changes.

import { copyFileSync } from "node:fs";
import { join } from "node:path";

import { installDebianPackages } from "../packages.mjs";
import { run } from "../processes.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/** @import { App, Chore } from "../catalog.mjs" */

const PROGRAM = "/usr/share/redmine";
const PASSWORD = "made-up-Password-1";
const DATABASE = "redmine.sqlite3";
const ISSUES_PATH = "/projects/railway/issues";

const SAMPLE_DATA = `
Redmine::DefaultData::Loader.load("en")
Setting.notified_events = []
administrator = User.find_by!(login: "admin")
administrator.update!(password: "${PASSWORD}", must_change_passwd: false)
railway, = %w[Railway Tramway Depot].map { |name| Project.create!(name: name, identifier: name.downcase) }
%w[Driver Guard Signaller].each do |job|
  user = User.create!(login: job.downcase, firstname: "Sample", lastname: job, mail: "#{job.downcase}@example.test")
  Member.create!(project: railway, principal: user, roles: Role.where(name: "Developer"))
end
[
  "Repaint the footbridge", "Order green paint", "Reopen the branch line", "Inspect the viaduct",
  "Oil the turntable", "Sweep the platform", "Replace the clock", "Mend the water tower",
  "Duplicate entry", "Test ticket", "Test ticket machine"
].each { |subject| Issue.create!(project: railway, author: administrator, tracker: Tracker.find_by!(name: "Bug"), subject: subject) }
`;

/** @type {Record<string, string>} */
const RELATION_TYPES = { Blocks: "blocks", "Related to": "relates" };

/** @type {(folder: string) => Record<string, string>} */
const describeEnvironment = (folder) => ({
  RAILS_ENV: "production",
  RAILS_LOG_TO_STDOUT: "true",
  DATABASE_URL: `sqlite3:${join(folder, DATABASE)}`,
  SCHEMA: join(folder, "schema.rb"),
});

/** @type {Chore[]} */
const chores = [
  {
    name: "create-subproject",
    task: "Create a subproject",
    startPath: "/",
    shown: { name: "Signals", description: "Lamps and levers along the line", parent: "Railway" },
    asked: { name: "Wires", description: "The overhead power supply", parent: "Tramway" },
    refused: { name: "Depot" },
    async perform(person, { name, description, parent }) {
      await person.click(person.find("link", "Projects", "#top-menu"));
      await person.click(person.find("link", /New project$/));
      await person.typeInto("#project_name", name);
      await person.typeInto("#project_description", description);
      await person.choose("#project_parent_id", parent);
      await person.click(person.find("button", "Create"));
    },
    change: (tables, values) => tables.projects.push({ ...values }),
  },
  {
    name: "relate-issues",
    task: "Link an issue to another",
    startPath: ISSUES_PATH,
    shown: { issue: "Order green paint", relation: "Related to", other: "Repaint the footbridge" },
    asked: { issue: "Inspect the viaduct", relation: "Blocks", other: "Reopen the branch line" },
    async perform(person, { issue, relation, other }) {
      await person.click(person.find("link", issue));
      await person.click(person.find("link", "Add", "#relations"));
      await person.choose("#relation_relation_type", relation);
      await person.typeInto("#relation_issue_to_id", other);
      await person.click(person.page.locator(".ui-autocomplete li", { hasText: other }));
      await person.click(person.find("button", "Add", "#relations"));
    },
    change(tables, { issue, relation, other }) {
      // Redmine stores a relation that has no direction from the older issue, which here is the other one.
      const [source, destination] = relation === "Related to" ? [other, issue] : [issue, other];
      tables.relations.push({ source, destination, type: RELATION_TYPES[relation] });
    },
  },
  {
    name: "hand-over-issues",
    task: "Assign two issues to someone, with a note",
    startPath: ISSUES_PATH,
    shown: { first: "Oil the turntable", second: "Mend the water tower", assignee: "Sample Driver", note: "Before the steam weekend, please." },
    asked: { first: "Sweep the platform", second: "Replace the clock", assignee: "Sample Guard", note: "These are both at your station." },
    async perform(person, { first, second, assignee, note }) {
      for (const subject of [first, second]) await person.click(person.findWithText("tr.issue", subject).getByRole("checkbox"));
      await person.click(person.findWithText("tr.issue", second).locator(".js-contextmenu"));
      await person.click(person.find("link", /edit$/i, "#context-menu"));
      await person.choose("#issue_assigned_to_id", assignee);
      await person.typeInto("#notes", note);
      await person.click(person.find("button", "Submit"));
    },
    change(tables, { first, second, assignee, note }) {
      for (const subject of [first, second]) {
        updateRow(tables.issues, { subject }, { assignee });
        tables.notes.push({ subject, note });
      }
    },
  },
  {
    name: "delete-issue",
    task: "Delete an issue",
    startPath: ISSUES_PATH,
    shown: { subject: "Duplicate entry" },
    asked: { subject: "Test ticket" },
    refused: { subject: "Ticket machine" },
    async perform(person, { subject }) {
      await person.click(person.find("link", subject));
      await person.click(person.page.locator("#content > .contextual .drdn-trigger").first());
      await person.click(person.find("link", "Delete issue"));
    },
    change: (tables, { subject }) => removeRow(tables.issues, { subject }),
  },
  {
    name: "save-query",
    task: "Save a filter on the subject as a custom query",
    startPath: ISSUES_PATH,
    shown: { word: "paint", name: "Decorating jobs" },
    asked: { word: "viaduct", name: "Bridge works" },
    async perform(person, { word, name }) {
      await person.choose("#add_filter_select", "Subject");
      await person.typeInto("#values_subject", word);
      await person.click(person.find("link", "Apply"));
      await person.click(person.find("link", /^Save/));
      await person.typeInto("#query_name", name);
      await person.click(person.find("button", "Save"));
    },
    change: (tables, { word, name }) => tables.queries.push({ name, subjectFilter: `~ ${word}` }),
  },
];

/** @type {App} */
export default {
  async install(folder) {
    await installDebianPackages("redmine", "redmine-sqlite", "thin", "sqlite3");
    await run(["bin/rake", "db:migrate"], { cwd: PROGRAM, env: { PATH: process.env.PATH, HOME: folder, ...describeEnvironment(folder) } });
  },
  async seed(site) {
    copyFileSync(join(site.installation, DATABASE), join(site.data, DATABASE));
    await site.run(["bin/rails", "runner", "-"], { cwd: PROGRAM, env: describeEnvironment(site.data), input: SAMPLE_DATA });
  },
  start(site) {
    const flags = ["--using=thin", "--binding=127.0.0.1", `--port=${site.port}`, `--pid=${join(site.data, "server.pid")}`];
    return site.serve(["bin/rails", "server", ...flags], () => site.answers("/login"), { cwd: PROGRAM, env: describeEnvironment(site.data) });
  },
  async signIn(person, site) {
    await person.page.goto(`${site.url}/login`);
    await person.page.fill("#username", "admin");
    await person.page.fill("#password", PASSWORD);
    await person.press("Enter");
    await person.see(person.find("link", "Sign out"));
  },
  async read(site) {
    const tables = await site.querySqlite(DATABASE, {
      projects: "select p.name, p.description, parent.name parent from projects p left join projects parent on parent.id = p.parent_id",
      issues: `select subject, project_id, tracker_id, status_id, priority_id, firstname || ' ' || lastname assignee
        from issues left join users on users.id = assigned_to_id`,
      notes: "select subject, notes note from journals join issues on issues.id = journalized_id where notes != ''",
      relations: `select a.subject source, b.subject destination, relation_type type
        from issue_relations join issues a on a.id = issue_from_id join issues b on b.id = issue_to_id`,
      queries: "select name, filters from queries",
    });
    // The filters of a query are stored as YAML.
    const subjectFilter = /subject:\s+:operator: "(.*)"\s+:values:\s+- (.*)/;
    const queries = tables.queries.map(({ name, filters }) => ({ name, subjectFilter: filters.match(subjectFilter)?.slice(1).join(" ") }));
    return { ...tables, queries };
  },
  chores,
};
