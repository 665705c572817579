// Reads the data of an app that keeps it in files.

import { readFileSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";

/** Gives every file below the folder, with its path from there. @type {(folder: string) => { path: string, text: string }[]} */
export const readFiles = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((file) => ({ path: relative(folder, file), text: readFileSync(file, "utf8") }));

/** Leaves out blank lines and `#` comments. @type {(file: string) => string[]} */
export const readSettingLines = (file) => readFileSync(file, "utf8").split("\n").filter((line) => line.trim() && !line.startsWith("#"));
