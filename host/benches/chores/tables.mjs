// An app's data as tables of flat rows, in which the order of the rows means nothing.

/**
 * @typedef {Record<string, any>} Row
 * @typedef {Record<string, Row[]>} Tables
 */

/** @type {(row: Row, fields: Row) => boolean} */
const hasFields = (row, fields) => Object.entries(fields).every(([name, value]) => row[name] === value);

/** @type {(rows: Row[], fields: Row) => Row} */
export function findRow(rows, fields) {
  const found = rows.filter((row) => hasFields(row, fields));
  if (found.length !== 1) throw new Error(`${found.length} rows have ${JSON.stringify(fields)}, but the chore needs exactly one.`);
  return found[0];
}

/** @type {(rows: Row[], fields: Row, changes: Row) => void} */
export function updateRow(rows, fields, changes) {
  Object.assign(findRow(rows, fields), changes);
}

/** @type {(rows: Row[], fields: Row) => void} */
export function removeRow(rows, fields) {
  rows.splice(rows.indexOf(findRow(rows, fields)), 1);
}

/** @type {(tables: Tables) => string[]} */
const listRows = (tables) =>
  Object.entries(tables).flatMap(([name, rows]) => rows.map((row) => `${name} ${JSON.stringify(row, Object.keys(row).sort())}`));

/** A row that was written twice is a difference too. @type {(expected: Tables, actual: Tables) => string[]} */
export function listDifferences(expected, actual) {
  const unexpected = listRows(actual);
  const missing = [];
  for (const row of listRows(expected)) {
    const position = unexpected.indexOf(row);
    if (position === -1) missing.push(row);
    else unexpected.splice(position, 1);
  }
  return [...missing.map((row) => `missing ${row}`), ...unexpected.map((row) => `unexpected ${row}`)];
}
