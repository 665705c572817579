// Matches a chore's values with a skill's parameters, as a user would who reads `skill show`.

/**
 * @import { Values } from "./catalog.mjs"
 * @typedef {{ name: string, example?: string, secret?: boolean }} Parameter
 */

/**
 * @typedef {object} Binding
 * @property {string[]} unbound The names of the chore's values that no parameter takes.
 * @property {(values: Values) => Values} toParameters
 */

const LIST_SEPARATOR = "; ";

/** @type {(text: string) => string} */
const normalize = (text) => text.trim().toLowerCase();

/** @type {(values: Values) => string[]} */
export const toParameterFlags = (values) => Object.entries(values).flatMap(([name, value]) => ["--param", `${name}=${value}`]);

/** Every secret gets the same made-up value. @type {(secrets: { name: string }[]) => string[]} */
export const toSecretFlags = (secrets) => secrets.flatMap(({ name }) => ["--secret", `${name}=CHORE_SECRET`]);

/**
 * A user who has named the parameters supplies those and no others.
 * @type {(parameters: Parameter[], shown: Values) => Binding}
 */
export const bindByName = (parameters, shown) => ({
  unbound: Object.keys(shown).filter((name) => !parameters.some((parameter) => parameter.name === name)),
  toParameters: (values) => values,
});

/** A parameter whose example is none of the shown values keeps its example. @type {typeof bindByName} */
export function bindByExample(parameters, shown) {
  /** @type {(text: string) => string | undefined} */
  const findValueName = (text) => Object.keys(shown).find((name) => normalize(shown[name]) === normalize(text));
  const bound = parameters.flatMap(({ name, example, secret }) => {
    if (secret || example == null) return [];
    const texts = findValueName(example) ? [example] : example.split(LIST_SEPARATOR);
    return [{ name, items: texts.map((text) => ({ text, valueName: findValueName(text) })) }];
  });
  return {
    unbound: Object.keys(shown).filter((name) => !bound.some(({ items }) => items.some((item) => item.valueName === name))),
    toParameters: (values) =>
      Object.fromEntries(
        bound.map(({ name, items }) => [name, items.map(({ text, valueName }) => (valueName ? values[valueName] : text)).join(LIST_SEPARATOR)]),
      ),
  };
}
