// Serves an app with PHP's own web server, so that nothing depends on the system's Apache.

import { mkdirSync } from "node:fs";
import { join } from "node:path";

/** @import { Site } from "./site.mjs" */

/**
 * The site's `prepend.php` runs before each request. It points a Debian package away from its settings in `/etc`.
 * @type {(site: Site, documentRoot: string, firstPath: string) => Promise<void>}
 */
export function servePhp(site, documentRoot, firstPath) {
  const sessions = join(site.data, "sessions");
  mkdirSync(sessions, { recursive: true });
  const settings = ["opcache.enable_cli=1", `session.save_path=${sessions}`, `auto_prepend_file=${join(site.data, "prepend.php")}`];
  const command = ["php", ...settings.flatMap((setting) => ["-d", setting]), "-S", `127.0.0.1:${site.port}`, "-t", documentRoot];
  return site.serve(command, () => site.answers(firstPath), { env: { PHP_CLI_SERVER_WORKERS: "4" } });
}
