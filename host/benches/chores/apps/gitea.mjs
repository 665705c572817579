// Gitea, a code forge. Its pages come from the server, with Fomantic UI's drop-downs and dialogs on top.

import { installCondaPackage, installDebianPackages } from "../packages.mjs";
import { removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "keeper";
const PASSWORD = "made-up-Password-1";
const REPOSITORY = "/lighthouse/beacon";
const GITEA = ["gitea", "--config", "app.ini"];
const ISSUE_TITLES = [
  "Lamp flickers in fog",
  "Foghorn is off key",
  "Tide table is a day late",
  "Tide table lacks units",
  "Gulls nest on the antenna",
  "Logbook export drops commas",
  "Stairs counter overflows",
];

/** @type {(site: Site) => string} */
const describeSettings = (site) => `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${site.data}
[server]
ROOT_URL = ${site.url}/
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${site.port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${site.data}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`;

/** @type {(site: Site) => Promise<void>} */
const start = (site) => site.serve([...GITEA, "web"], () => site.answers("/api/healthz"), { env: { GITEA_WORK_DIR: site.data } });

/** @param {Site} site */
async function seed(site) {
  site.write("app.ini", describeSettings(site));
  const options = { env: { GITEA_WORK_DIR: site.data } };
  await site.run([...GITEA, "migrate"], options);
  await site.run([...GITEA, "admin", "user", "create", "--admin", "--username", USER, "--password", PASSWORD, "--email", "keeper@example.test"], options);
  await start(site);
  /** @type {(path: string, body: object) => Promise<unknown>} */
  const create = (path, body) => site.request("POST", `/api/v1${path}`, body, { Authorization: `Basic ${btoa(`${USER}:${PASSWORD}`)}` });
  for (const username of ["lighthouse", "harbour"]) await create("/orgs", { username });
  for (const name of ["beacon", "buoys"]) await create("/orgs/lighthouse/repos", { name, auto_init: true });
  await create("/orgs/harbour/repos", { name: "moorings" });
  for (const title of ISSUE_TITLES) await create(`/repos${REPOSITORY}/issues`, { title, body: "This was seen on the night watch." });
  for (const title of ["First light", "Storm season", "Open day"]) await create(`/repos${REPOSITORY}/milestones`, { title });
  for (const branch of ["stable", "preview", "old-lens", "old-lens-mount", "spare-bulb"]) {
    await create(`/repos${REPOSITORY}/branches`, { new_branch_name: branch });
  }
}

/** @type {Chore[]} */
const chores = [
  {
    name: "create-repository",
    task: "Create a private repository for an organisation",
    startPath: "/",
    shown: { owner: "lighthouse", name: "weather-log", description: "Readings from the roof" },
    asked: { owner: "harbour", name: "berth-planner", description: "Which boat lies where" },
    refused: { name: "moorings" },
    async perform(person, { owner, name, description }) {
      await person.click("#navbar .dropdown:has(.octicon-plus)");
      await person.click(person.find("menuitem", "New Repository"));
      await person.click("#repo_owner_dropdown");
      await person.click(person.page.locator("#repo_owner_dropdown .menu .item", { hasText: owner }));
      await person.typeInto("#repo_name", name);
      await person.click(person.page.getByText("Make repository private"));
      await person.typeInto("#description", description);
      await person.click(person.find("button", "Create Repository"));
    },
    change: (tables, values) => tables.repositories.push({ ...values, is_private: 1 }),
  },
  {
    name: "close-with-comment",
    task: "Find an issue and close it with a comment",
    startPath: REPOSITORY,
    shown: { search: "flickers", issue: "Lamp flickers in fog", comment: "A new relay has cured it." },
    asked: { search: "antenna", issue: "Gulls nest on the antenna", comment: "They have moved to the pier." },
    async perform(person, { search, issue, comment }) {
      await person.click(person.find("link", /^Issues/, ".secondary-nav"));
      await person.typeInto(".issue-list-search input[name=q]", search);
      await person.press("Enter");
      await person.click(person.find("link", issue));
      await person.typeInto("#comment-form textarea", comment);
      await person.click(person.find("button", "Close with Comment"));
    },
    change(tables, { issue, comment }) {
      updateRow(tables.issues, { title: issue }, { is_closed: 1 });
      tables.comments.push({ issue, comment });
    },
  },
  {
    name: "plan-issues",
    task: "Put two issues in a milestone",
    startPath: `${REPOSITORY}/issues`,
    shown: { first: "Foghorn is off key", second: "Tide table lacks units", milestone: "Storm season" },
    asked: { first: "Stairs counter overflows", second: "Tide table is a day late", milestone: "Open day" },
    async perform(person, { first, second, milestone }) {
      for (const title of [first, second]) await person.click(person.findWithText("#issue-list .flex-item", title).getByRole("checkbox"));
      const menu = person.findWithText("#issue-actions .dropdown", "Milestone");
      await person.click(menu);
      await person.click(menu.getByText(milestone));
    },
    change(tables, { first, second, milestone }) {
      for (const title of [first, second]) updateRow(tables.issues, { title }, { milestone });
    },
  },
  {
    name: "publish-release",
    task: "Publish a release from a branch",
    startPath: REPOSITORY,
    shown: { tag: "v1.4.0", branch: "stable", title: "Brighter beam", notes: "The lamp now reaches the far reef." },
    asked: { tag: "v2.0.0-rc1", branch: "preview", title: "Coloured sectors", notes: "Red and green show the safe channel." },
    async perform(person, { tag, branch, title, notes }) {
      await person.click(person.find("link", /^Releases/, ".secondary-nav"));
      await person.click(person.find("link", "New Release"));
      await person.typeInto("#tag-name", tag);
      await person.click(".target .selection.dropdown");
      await person.click(person.page.locator(".target .menu").getByText(branch, { exact: true }));
      await person.overwrite("input[name=title]", title);
      await person.typeInto("textarea[name=content]", notes);
      await person.click(person.find("button", "Publish Release"));
    },
    change: (tables, values) => tables.releases.push({ ...values, is_draft: 0, is_prerelease: 0, is_tag: 0 }),
  },
  {
    name: "delete-branch",
    task: "Delete a branch",
    startPath: REPOSITORY,
    shown: { branch: "spare-bulb" },
    asked: { branch: "old-lens" },
    refused: { branch: "lens-mount" },
    async perform(person, { branch }) {
      await person.click(person.find("link", /\d+ Branches/));
      await person.click(person.findWithText("tr", branch).locator(".delete-branch-button"));
      await person.click(person.find("button", "Yes", ".modal.active"));
    },
    change: (tables, { branch }) => removeRow(tables.branches, { repository: "beacon", branch }),
  },
];

/** @type {App} */
export default {
  async install(folder) {
    await installDebianPackages("sqlite3");
    await installCondaPackage(folder, "gitea=1.25.5");
  },
  seed,
  start,
  async signIn(person, site) {
    await person.page.goto(`${site.url}/user/login`);
    await person.page.fill("#user_name", USER);
    await person.page.fill("#password", PASSWORD);
    await person.press("Enter");
    await person.see(".dashboard.feeds");
  },
  read: (site) =>
    site.querySqlite("gitea.db", {
      repositories: "select owner_name owner, name, description, is_private from repository",
      issues: "select i.name title, i.content, i.is_closed, m.name milestone from issue i left join milestone m on m.id = milestone_id",
      comments: "select i.name issue, c.content comment from comment c join issue i on i.id = issue_id where c.type = 0",
      assignees: "select issue_id, assignee_id from issue_assignees",
      milestones: "select name, is_closed from milestone",
      releases: "select tag_name tag, target branch, title, note notes, is_draft, is_prerelease, is_tag from release",
      branches: "select r.name repository, b.name branch from branch b join repository r on r.id = repo_id where not is_deleted",
    }),
  chores,
};
