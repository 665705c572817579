// Sample rows for the lists.

const VERBS = ["Paint", "Weigh", "Return", "Label", "Insure", "Polish", "Measure"];
const THINGS = ["the bell", "oars & rope", "Tromsø chart", "lamp, small", "the 2nd anchor", "café sign"];

/** @type {<T>(count: number, make: (at: number) => T) => T[]} */
export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** Titles repeat, also in neighbouring rows, as they do in real lists. @param {number} at */
export function sampleTitle(at) {
  const own = at % 20 === 0 && at > 0 ? at - 1 : at;
  return `${VERBS[own % VERBS.length]} ${THINGS[own % THINGS.length]}`;
}

/** @param {string} text */
export const sqlText = (text) => `'${text.replaceAll("'", "''")}'`;
