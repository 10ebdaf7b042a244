import { dirname, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Document, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import type { Entry } from './draft';

const COMMENT_WIDTH = 100;
const SQL_KEYS = ['when', 'set', 'sql', 'where', 'stockWhere'];

const JSON_SCHEMA = join(__dirname, '..', '..', 'config', 'settings.schema.json');

const HEADER = ` Written by "order-timeout init" from the database's tables.
 CHECK marks a guess. FILL IN marks a blank: nothing runs until it has a value.
 Then run "order-timeout doctor", and "order-timeout serve --dry-run" to see what would close.`;

/** A settings file with this one rule. */
export function writeYaml(rule: Entry[]): string {
  const document = new Document(toMap([{ key: 'rules', value: [{ key: 'close-unpaid', value: rule }] }]));
  document.commentBefore = HEADER;
  return document.toString({ nullStr: '', lineWidth: 0, flowCollectionPadding: false });
}

/** The comment by which an editor finds the JSON Schema. A relative path holds in a colleague's checkout too. */
export function schemaComment(file: string): string {
  const path = relative(dirname(file), JSON_SCHEMA).replaceAll('\\', '/');
  // A space would end the path.
  return `# yaml-language-server: $schema=${/\s/.test(path) ? pathToFileURL(JSON_SCHEMA).href : path}\n`;
}

function toMap(entries: Entry[]): YAMLMap {
  const map = new YAMLMap();
  map.items = entries.map((entry) => {
    const key = new Scalar(entry.key);
    const advice = entry.advice && `${entry.value === undefined ? 'FILL IN' : 'CHECK'}: ${entry.advice}`;
    key.commentBefore = [entry.note, advice].flatMap((text) => (text ? wrap(text) : [])).join('\n');
    return new Pair(key, toNode(entry));
  });
  return map;
}

function toNode({ key, value }: Entry): unknown {
  if (typeof value === 'object' && 'list' in value) {
    return Object.assign(new YAMLSeq(), { flow: true, items: value.list.map((item) => new Scalar(item)) });
  }
  if (!Array.isArray(value)) {
    const scalar = new Scalar(value ?? null);
    // In a block, no later edit of the SQL can be misread as YAML.
    if (value !== undefined && SQL_KEYS.includes(key)) scalar.type = Scalar.BLOCK_LITERAL;
    return scalar;
  }
  if (value.length === 0) return new Scalar(null);
  if (key !== 'release') return toMap(value);
  const list = new YAMLSeq();
  list.items = [toMap(value)];
  return list;
}

function wrap(text: string): string[] {
  // Names and values come from the database, and a line break in one would end the comment.
  const line = ` ${text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, '?')}`;
  return line.match(new RegExp(String.raw` (.{1,${COMMENT_WIDTH}}(?= |$)|\S+)`, 'g')) ?? [];
}
