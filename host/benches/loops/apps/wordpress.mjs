// WordPress shows twenty posts on a page, in a table whose rows have their commands only while they are hovered.

import { join } from "node:path";

import { updateRow } from "../../chores/tables.mjs";
import { turnTo } from "../paging.mjs";
import { ASKED, NAMES, SHOWN, joinRows, splitRows } from "../rows.mjs";

/**
 * @import { Person } from "../../chores/person.mjs"
 * @import { LongLists } from "../rows.mjs"
 */

const BY_PRUNER = [...ASKED, NAMES[49], NAMES[46]];

const SAMPLE_DATA = `<?php
require 'wp-load.php';
foreach (${JSON.stringify(NAMES)} as $day => $title) {
  wp_insert_post([
    'post_title' => $title, 'post_status' => 'publish', 'post_date' => date('Y-m-d H:i:s', strtotime("2024-06-01 +$day days")),
    'post_author' => get_user_by('login', in_array($title, ${JSON.stringify(BY_PRUNER)}) ? 'pruner' : 'weeder')->ID,
  ]);
}
`;

/** @type {(person: Person, title: string) => ReturnType<typeof turnTo>} */
const findPost = (person, title) => turnTo(person, person.findWithText(".wp-list-table tbody tr", title), person.page.locator(".tablenav.top a.next-page"));

/** @type {LongLists["chores"][number]["change"]} */
const moveToTrash = (tables, { rows }) => splitRows(rows).forEach((title) => updateRow(tables.posts, { title }, { status: "trash" }));

/** @type {LongLists} */
export default {
  async seed(site) {
    site.write("long-list.php", SAMPLE_DATA);
    const command = ["php", "-d", `auto_prepend_file=${site.data}/prepend.php`, join(site.data, "long-list.php")];
    await site.run(command, { cwd: join(site.installation, "program") });
  },
  chores: [
    {
      name: "trash-each",
      task: "Move posts to the trash",
      startPath: "/wp-admin/edit.php",
      shown: { rows: joinRows(SHOWN) },
      asked: { rows: joinRows(ASKED) },
      async perform(person, { rows }) {
        for (const title of splitRows(rows)) {
          const row = await findPost(person, title);
          await person.hover(row);
          await person.click(row.locator(".row-actions").getByText("Trash", { exact: true }));
          await row.waitFor({ state: "detached" });
          await person.pause();
        }
      },
      change: moveToTrash,
    },
    {
      name: "trash-by-author",
      task: "Move all posts of an author to the trash",
      startPath: "/wp-admin/edit.php",
      where: "Author=pruner",
      shown: { rows: joinRows([NAMES[49], NAMES[46]]) },
      asked: { rows: joinRows(ASKED) },
      async perform(person, { rows }) {
        for (const title of splitRows(rows)) await person.click(person.find("checkbox", `Select ${title}`));
        await person.choose("#bulk-action-selector-top", "Move to Trash");
        await person.click("#doaction");
      },
      change: moveToTrash,
    },
  ],
};
