// Gitea shows twenty issues on a page, as cards with no columns.

import { updateRow } from "../../chores/tables.mjs";
import { turnTo } from "../paging.mjs";
import { ASKED, NAMES, SHOWN, joinRows, splitRows } from "../rows.mjs";

/**
 * @import { Person } from "../../chores/person.mjs"
 * @import { LongLists } from "../rows.mjs"
 */

const REPOSITORY = "/lighthouse/buoys";

/** @type {(person: Person, title: string) => ReturnType<typeof turnTo>} */
const findIssue = (person, title) => turnTo(person, person.findWithText("#issue-list .flex-item", title), person.find("link", /Next/, ".pagination"));

/** @type {LongLists} */
export default {
  async seed(site) {
    /** @type {(path: string, body: object) => Promise<unknown>} */
    const create = (path, body) => site.request("POST", `/api/v1/repos${REPOSITORY}${path}`, body, { Authorization: `Basic ${btoa("keeper:made-up-Password-1")}` });
    for (const title of NAMES) await create("/issues", { title, body: "This was seen on the day watch." });
    for (const title of ["Spring round", "Autumn round", "Refit"]) await create("/milestones", { title });
  },
  chores: [
    {
      name: "close-issues",
      task: "Close issues with a comment",
      startPath: `${REPOSITORY}/issues`,
      shown: { rows: joinRows(SHOWN), comment: "This has been mended." },
      asked: { rows: joinRows(ASKED), comment: "The tender has seen to it." },
      async perform(person, { rows, comment }) {
        for (const [at, title] of splitRows(rows).entries()) {
          if (at > 0) await person.click(person.find("link", /^Issues/, ".secondary-nav"));
          await person.click(person.find("link", title, await findIssue(person, title)));
          await person.typeInto("#comment-form textarea", comment);
          await person.click(person.find("button", "Close with Comment"));
          await person.see(person.find("button", /^Reopen/));
        }
      },
      change(tables, { rows, comment }) {
        for (const title of splitRows(rows)) {
          updateRow(tables.issues, { title }, { is_closed: 1 });
          tables.comments.push({ issue: title, comment });
        }
      },
    },
    {
      name: "plan-issues",
      task: "Put issues in a milestone",
      startPath: `${REPOSITORY}/issues`,
      shown: { rows: joinRows([NAMES[49], NAMES[46]]), milestone: "Spring round" },
      asked: { rows: joinRows(ASKED), milestone: "Refit" },
      async perform(person, { rows, milestone }) {
        for (const title of splitRows(rows)) await person.click((await findIssue(person, title)).getByRole("checkbox"));
        const menu = person.findWithText("#issue-actions .dropdown", "Milestone");
        await person.click(menu);
        await person.click(menu.getByText(milestone));
      },
      change: (tables, { rows, milestone }) => splitRows(rows).forEach((title) => updateRow(tables.issues, { title }, { milestone })),
    },
  ],
};
