import { isNumber, LosslessNumber } from 'lossless-json';
import { isScalar, Scalar, visit, type Document } from 'yaml';
import { keepBraces } from './template';

// Where reading the settings differs under `call`. Everywhere else, each value is plain text.

type Path = readonly PropertyKey[];

const isUnder = ([top, , key, part]: Path, parts: string[]) =>
  top === 'rules' && key === 'call' && parts.includes(String(part));

/** A variable's value as it goes into the setting at `path`. Only in the URL may it bring placeholders along. */
export function variableAt(path: Path, value: string | undefined): string | undefined {
  return typeof value === 'string' && isUnder(path, ['headers', 'json', 'form']) ? keepBraces(value) : value;
}

/** In a JSON body, a number, `true` or `false` that was written without quotes keeps its type. */
export function jsonLiteralAt(path: Path, unquoted: string): LosslessNumber | boolean | undefined {
  if (!isUnder(path, ['json'])) return undefined;
  if (/^(true|false)$/i.test(unquoted)) return unquoted.toLowerCase() === 'true';
  return isNumber(unquoted) ? new LosslessNumber(unquoted) : undefined;
}

/** YAML reads an unquoted `{id}` as a mapping whose one key has no value. Under `call` it is a placeholder. */
export function restorePlaceholders(document: Document): void {
  visit(document, {
    Map(_, { flow, items, range }, ancestors) {
      const [first, second] = items;
      if (!flow || second || first?.value !== null || !isScalar(first.key)) return undefined;
      const path = ancestors.flatMap((node) => ('key' in node ? [String(node.key)] : []));
      if (!isUnder(path, ['url', 'headers', 'json', 'form'])) return undefined;
      return Object.assign(new Scalar(`{${String(first.key.value)}}`), { range });
    },
  });
}
