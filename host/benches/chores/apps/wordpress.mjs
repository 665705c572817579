// WordPress, a publishing system. Its lists show a row's actions on hover, and its pages are written in a block editor.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { createMariadb, queryMariadb, runSql, socketOf, startMariadb } from "../mariadb.mjs";
import { installDebianPackages } from "../packages.mjs";
import { servePhp } from "../php.mjs";
import { run } from "../processes.mjs";
import { findRow, removeRow, updateRow } from "../tables.mjs";

/**
 * @import { App, Chore } from "../catalog.mjs"
 * @import { Person } from "../person.mjs"
 * @import { Site } from "../site.mjs"
 */

const USER = "publisher";
const PASSWORD = "made-up-Password-1";

/** @type {(site: Site) => string} */
const describeSettings = (site) => `<?php
define('DB_HOST', 'localhost:${socketOf(site)}');
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('WP_HOME', '${site.url}');
define('WP_SITEURL', '${site.url}');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('DISALLOW_FILE_MODS', true);
`;

const SAMPLE_DATA = `<?php
const WP_INSTALLING = true;
function wp_new_blog_notification() {}
function wp_install_defaults() { wp_insert_term('Uncategorized', 'category'); }
require 'wp-load.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Sample Allotments', '${USER}', '${USER}@example.test', false, '', '${PASSWORD}');
update_option('show_avatars', 0);
$authors = [];
foreach (['digger', 'pruner', 'sower', 'weeder'] as $login) {
  $authors[$login] = wp_insert_user(['user_login' => $login, 'user_email' => "$login@example.test", 'user_pass' => '${PASSWORD}', 'role' => 'author']);
}
foreach (['Fruit', 'Vegetables'] as $category) wp_insert_term($category, 'category');
wp_insert_term('Roots', 'category', ['parent' => get_cat_ID('Vegetables')]);
$publish = fn($type, $title, $author) => wp_insert_post([
  'post_type' => $type, 'post_title' => $title, 'post_author' => $author, 'post_status' => 'publish', 'post_date' => '2024-05-06 10:00:00',
  'post_content' => '<!-- wp:paragraph --><p>This is sample text.</p><!-- /wp:paragraph -->',
]);
foreach (['Opening hours', 'Waiting list'] as $title) $publish('page', $title, 1);
foreach (['Seed swap', 'Seed swap photos', 'Water is off', 'Skip arrives', 'Lost gloves'] as $title) $publish('post', $title, 1);
$publish('post', 'Double digging', $authors['digger']);
$post = $publish('post', 'Sowing under glass', $authors['sower']);
foreach (['Sample Visitor' => 'When do you start?', 'Example Neighbour' => 'Does it need heating?'] as $author => $text) {
  wp_insert_comment(['comment_post_ID' => $post, 'comment_author' => $author, 'comment_content' => $text]);
}
`;

/** Debian's `wp-config.php` looks for its settings in `/etc`, so the benchmark serves a copy without it. @param {string} folder */
async function install(folder) {
  await installDebianPackages("wordpress", "wordpress-theme-twentytwentythree", "mariadb-server", "php-cli", "php-mysql", "php-xml", "php-mbstring");
  await run(["cp", "--recursive", "--dereference", "--no-target-directory", "/usr/share/wordpress", join(folder, "program")]);
  writeFileSync(join(folder, "program/wp-config.php"), "<?php $table_prefix = 'wp_'; require_once ABSPATH . 'wp-settings.php';");
}

/** @type {(person: Person, name: string | RegExp) => Promise<void>} */
const openSection = (person, name) => person.click(person.find("link", name, "#adminmenu"));

/** @type {(person: Person, text: string, action: string) => Promise<void>} */
async function useRowAction(person, text, action) {
  const row = person.findWithText(".wp-list-table tbody tr", text);
  await person.hover(row);
  await person.click(row.locator(".row-actions").getByText(action, { exact: true }));
}

/** @type {Chore[]} */
const chores = [
  {
    name: "add-category",
    task: "Add a category below another",
    startPath: "/wp-admin/",
    shown: { name: "Berries", parent: "Fruit", description: "Currants and brambles" },
    asked: { name: "Beans", parent: "Vegetables", description: "Broad and runner" },
    refused: { name: "Roots" },
    async perform(person, { name, parent, description }) {
      await person.hover(person.find("link", "Posts", "#adminmenu"));
      await openSection(person, "Categories");
      await person.typeInto("#tag-name", name);
      await person.choose("#parent", parent);
      await person.typeInto("#tag-description", description);
      await person.click(person.find("button", "Add New Category"));
    },
    change: (tables, values) => tables.categories.push({ ...values }),
  },
  {
    name: "answer-comment",
    task: "Reply to a comment",
    startPath: "/wp-admin/",
    shown: { comment: "When do you start?", reply: "In the middle of February." },
    asked: { comment: "Does it need heating?", reply: "Only on frosty nights." },
    async perform(person, { comment, reply }) {
      await openSection(person, /^Comments/);
      await useRowAction(person, comment, "Reply");
      await person.type(reply);
      await person.click("#replysubmit button.save");
    },
    change: (tables, { comment, reply }) => tables.comments.push({ text: reply, parent: comment, approved: "1" }),
  },
  {
    name: "extend-page",
    task: "Add a paragraph to a page",
    startPath: "/wp-admin/",
    shown: { page: "Opening hours", paragraph: "The gate is locked at sunset." },
    asked: { page: "Waiting list", paragraph: "Expect to wait about two years." },
    async perform(person, { page, paragraph }) {
      await openSection(person, "Pages");
      await person.click(person.page.locator(".row-title", { hasText: page }));
      await person.click("p[data-type='core/paragraph']");
      await person.press("End");
      await person.press("Enter");
      await person.type(paragraph);
      await person.click(person.find("button", "Update"));
    },
    change(tables, { page, paragraph }) {
      findRow(tables.posts, { title: page }).content += `<p>${paragraph}</p>`;
    },
  },
  {
    name: "trash-posts",
    task: "Move two posts to the trash",
    startPath: "/wp-admin/",
    shown: { first: "Water is off", second: "Lost gloves" },
    asked: { first: "Seed swap", second: "Skip arrives" },
    refused: { second: "Bonfire night" },
    async perform(person, { first, second }) {
      await openSection(person, "Posts");
      for (const title of [first, second]) await person.click(person.find("checkbox", `Select ${title}`));
      await person.choose("#bulk-action-selector-top", "Move to Trash");
      await person.click("#doaction");
    },
    change(tables, { first, second }) {
      for (const title of [first, second]) updateRow(tables.posts, { title }, { status: "trash" });
    },
  },
  {
    name: "remove-author",
    task: "Delete a user and give their posts to another",
    startPath: "/wp-admin/",
    shown: { user: "digger", heir: "weeder" },
    asked: { user: "sower", heir: "pruner" },
    async perform(person, { user, heir }) {
      await openSection(person, "Users");
      await useRowAction(person, user, "Delete");
      await person.click("#delete_option1");
      await person.choose("#reassign_user", heir);
      await person.click(person.find("button", "Confirm Deletion"));
    },
    change(tables, { user, heir }) {
      removeRow(tables.users, { login: user });
      updateRow(tables.posts, { author: user }, { author: heir });
    },
  },
];

/** @type {App} */
export default {
  install,
  async seed(site) {
    site.write("prepend.php", describeSettings(site));
    site.write("sample-data.php", SAMPLE_DATA);
    await createMariadb(site);
    await runSql(site, "create database wordpress");
    const command = ["php", "-d", `auto_prepend_file=${site.data}/prepend.php`, join(site.data, "sample-data.php")];
    await site.run(command, { cwd: join(site.installation, "program") });
  },
  async start(site) {
    await startMariadb(site);
    await servePhp(site, join(site.installation, "program"), "/wp-login.php");
  },
  async signIn(person, site) {
    await person.page.goto(`${site.url}/wp-login.php?redirect_to=/wp-admin/post-new.php`);
    // The page moves the focus to the first field after a moment.
    await person.pause();
    await person.page.fill("#user_login", USER);
    await person.page.fill("#user_pass", PASSWORD);
    await person.press("Enter");
    const preferenceIsSaved = person.page.waitForResponse((response) => /users(\/|%2F)me/.test(response.url()) && response.request().method() === "POST");
    await person.click(".edit-post-welcome-guide .components-modal__header button");
    await preferenceIsSaved;
  },
  async read(site) {
    /** @param {string} query */
    const select = (query) => queryMariadb(site, `use wordpress; select ${query}`);
    const posts = await select(`post_title title, post_status status, post_content content, user_login author
      from wp_posts left join wp_users u on u.ID = post_author where post_type in ('post', 'page') and post_status != 'auto-draft'`);
    return {
      // The editor lays out the comments and line breaks between blocks anew.
      posts: posts.map((post) => ({ ...post, content: post.content.replace(/<!--.*?-->|\\n/g, "") })),
      users: await select("user_login login from wp_users"),
      categories: await select(`t.name, p.name parent, description from wp_terms t join wp_term_taxonomy x using (term_id)
        left join wp_terms p on p.term_id = x.parent where taxonomy = 'category'`),
      comments: await select(`c.comment_content text, p.comment_content parent, c.comment_approved approved
        from wp_comments c left join wp_comments p on p.comment_ID = c.comment_parent`),
    };
  },
  chores,
};
