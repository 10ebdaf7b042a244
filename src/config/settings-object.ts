import { isDate, isMap } from 'node:util/types';
import { jsonLiteralAt, variableAt } from './call-values';
import { ConfigError, quote } from './error';
import { checkSettings, loadSettings } from './load-settings';
import { readVariable } from './read-variable';
import type { Settings } from './settings';
import { expandVariables, type Variables } from './variables';

type Path = readonly PropertyKey[];

/** Far below the stack's limit, which an object that holds itself would reach. */
const MAX_DEPTH = 50;

/** Settings as the library takes them: an object of the file's shape, or the file's path. */
export function readSettings(given: object | string | undefined, variables: Variables): Settings {
  if (typeof given !== 'object') return loadSettings(given, variables);
  /** What was typed, for each value that read a variable. */
  const expanded = new Map<string, string>();

  /** Gives the schema what a file would: Maps, arrays and text. */
  function asInFile(value: unknown, path: Path): unknown {
    const refuse = (message: string) => new ConfigError(`${nameOf(path.slice(0, 5))}: ${message}`);
    if (path.length > MAX_DEPTH) throw refuse('Holds itself, or is nested too deeply.');
    if (typeof value === 'function' || value === null || value === undefined) return value ?? null;
    if (isDate(value)) return Number.isNaN(value.getTime()) ? 'Invalid Date' : value.toISOString();
    if (Array.isArray(value)) return value.map((item, index) => asInFile(item, [...path, index]));
    if (typeof value === 'object') {
      const entries = isMap(value) ? [...value] : Object.entries(value);
      const present = entries.filter(([, item]) => item !== undefined);
      return new Map(present.map(([key, item]) => [key, asInFile(item, [...path, String(key)])]));
    }
    const typed = (value as string | number | boolean).toString();
    const literal = typeof value === 'string' ? undefined : jsonLiteralAt(path, typed);
    if (literal !== undefined) return literal;
    try {
      const text = expandVariables(typed, (name) => variableAt(path, readVariable(variables, name)));
      if (text !== typed) expanded.set(nameOf(path), quote(typed));
      return text.trim();
    } catch (error) {
      throw error instanceof ConfigError ? refuse(error.message) : error;
    }
  }

  return checkSettings(asInFile(given, []), (path, message, key) => {
    // A variable may hold a secret, so a message shows its name instead.
    const typed = key === undefined ? expanded.get(nameOf(path)) : undefined;
    return `${nameOf(path)}: ${message.replace(/^"(\\.|[^"\\])*"/, (value) => typed ?? value)}`;
  });
}

function nameOf(path: Path): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return `.${/^[\w-]+$/.test(String(key)) ? String(key) : quote(String(key))}`;
  });
  return `settings${steps.join('')}`;
}
