// Redmine shows twenty-five issues on a page, in a table.

import { join } from "node:path";

import { removeRow, updateRow } from "../../chores/tables.mjs";
import { turnTo } from "../paging.mjs";
import { ASKED, NAMES, SHOWN, joinRows, splitRows } from "../rows.mjs";

/**
 * @import { Person } from "../../chores/person.mjs"
 * @import { LongLists } from "../rows.mjs"
 */

const ISSUES_PATH = "/projects/tramway/issues";
const CLOSED = 5;

const SAMPLE_DATA = `
supported = ${JSON.stringify([...ASKED, ...SHOWN])}
${JSON.stringify(NAMES)}.each do |subject|
  tracker = Tracker.find_by!(name: supported.include?(subject) ? "Support" : "Bug")
  Issue.create!(project: Project.find_by!(name: "Tramway"), author: User.find_by!(login: "admin"), tracker: tracker, subject: subject)
end
`;

/** @type {(person: Person, subject: string) => ReturnType<typeof turnTo>} */
const findIssue = (person, subject) => turnTo(person, person.findWithText("tr.issue", subject), person.page.locator(".pagination .next a"));

/** @type {LongLists} */
export default {
  async seed(site) {
    const env = { RAILS_ENV: "production", RAILS_LOG_TO_STDOUT: "true", DATABASE_URL: `sqlite3:${join(site.data, "redmine.sqlite3")}` };
    await site.run(["bin/rails", "runner", "-"], { cwd: "/usr/share/redmine", env, input: SAMPLE_DATA });
  },
  chores: [
    {
      name: "close-support",
      task: "Close every support request, with a note",
      startPath: ISSUES_PATH,
      where: "Tracker=Support",
      shown: { rows: joinRows(SHOWN), note: "The depot has been told." },
      asked: { rows: joinRows(ASKED), note: "Please ring the depot." },
      async perform(person, { rows, note }) {
        for (const [at, subject] of splitRows(rows).entries()) {
          if (at > 0) await person.click(person.find("link", "Issues", "#main-menu"));
          await person.click(person.find("link", subject, await findIssue(person, subject)));
          await person.click(person.page.locator("#content > .contextual .icon-edit").first());
          await person.choose("#issue_status_id", "Closed");
          await person.pause();
          await person.typeInto("#issue_notes", note);
          await person.click(person.find("button", "Submit"));
          await person.see("#flash_notice");
        }
      },
      change(tables, { rows, note }) {
        for (const subject of splitRows(rows)) {
          updateRow(tables.issues, { subject }, { status_id: CLOSED });
          tables.notes.push({ subject, note });
        }
      },
    },
    {
      name: "delete-issues",
      task: "Delete issues",
      startPath: ISSUES_PATH,
      shown: { rows: joinRows(SHOWN) },
      asked: { rows: joinRows(ASKED) },
      async perform(person, { rows }) {
        for (const subject of splitRows(rows)) {
          await person.click((await findIssue(person, subject)).locator(".js-contextmenu"));
          await person.click(person.find("link", /^Delete/, "#context-menu"));
          await person.findWithText("tr.issue", subject).waitFor({ state: "detached" });
          await person.pause();
        }
      },
      change: (tables, { rows }) => splitRows(rows).forEach((subject) => removeRow(tables.issues, { subject })),
    },
  ],
};
