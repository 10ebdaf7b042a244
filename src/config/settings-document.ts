import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
} from 'yaml';
import { jsonLiteralAt, restorePlaceholders, variableAt } from './call-values';
import { ConfigError, quote } from './error';
import { readVariable } from './read-variable';
import { findDamage, tidyText } from './text-file';
import { expandVariables, REFERENCE, type Variables } from './variables';
import { explainYamlError, findSplitStatement, findSqlMisreading } from './yaml-pitfalls';

type Path = readonly PropertyKey[];

/** Where a key or a list item is in the text. */
interface Place {
  path: Path;
  start: number;
  node: unknown;
}

// Inside { } and [ ], YAML would take the braces of an unquoted ${NAME} for its own. While it parses,
// two private-use characters stand in for them.
const hideBraces = (text: string) =>
  text.replace(REFERENCE, (found) => found.replaceAll('{', '\ue000').replaceAll('}', '\ue001'));
const showBraces = (text: string) =>
  text.replace(/\$\ue000.*\ue001/g, (found) => found.replaceAll('\ue000', '{').replaceAll('\ue001', '}'));

const isPlainKey = (key: PropertyKey) => /^[\p{L}\p{N}\p{M}_-]+$/u.test(String(key));

const startsWith = (path: Path, start: Path) => start.every((key, index) => key === path[index]);

const isSql = ([top, , key]: Path) =>
  top === 'rules' && ['when', 'set', 'then', 'done', 'data', 'latePayment'].includes(String(key));

/** A settings file as YAML: its values, and where each one stands. */
export class SettingsDocument {
  private readonly lines = new LineCounter();
  private readonly text: string;
  private readonly document: Document;
  private readonly places: Place[] = [];
  /** What was typed, for each value that read a variable. */
  private readonly expanded = new Map<unknown, string>();

  constructor(
    source: string,
    private readonly file: string,
  ) {
    this.text = hideBraces(tidyText(source));
    // Under the failsafe schema every value stays text, so +08:00, 007 and "no" arrive as typed.
    const options = { schema: 'failsafe', merge: true, uniqueKeys: false, prettyErrors: false };
    this.document = parseDocument(this.text, { ...options, lineCounter: this.lines });
    restorePlaceholders(this.document);
    this.collectPlaces(this.document.contents, []);
  }

  /** The content as Maps, arrays, strings and nulls, with `${NAME}` replaced. */
  read(variables: Variables): unknown {
    this.checkSyntax();
    const problems = this.places.flatMap((place) => {
      try {
        this.checkPlace(place);
        if (isScalar(place.node)) this.expand(place.node, place.path, variables);
        return [];
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        return this.describeAt(place.start, place.path, error.message);
      }
    });
    if (problems.length > 0) throw new ConfigError(problems.join('\n'));
    try {
      return this.document.toJS({ mapAsMap: true });
    } catch (error) {
      throw new ConfigError(`${this.file}: ${(error as Error).message}. Check its *aliases and << keys.`);
    }
  }

  /** A problem with `path`, at the line of its `key` if one is given. What is missing is reported at its parent. */
  describe(path: Path, message: string, key?: string): string {
    const fullPath = key === undefined ? path : [...path, key];
    const place = this.places.findLast((candidate) => startsWith(fullPath, candidate.path));
    // A variable may hold a secret, so a message shows its name instead.
    const typed = key === undefined ? this.expanded.get(place?.node) : undefined;
    const hidden = message.replace(/^"(\\.|[^"\\])*"/, (value) => typed ?? value);
    return this.describeAt(place?.start ?? 0, path, hidden);
  }

  private describeAt(offset: number, path: Path, message: string): string {
    const keys = path.map((key) =>
      typeof key === 'number' ? `[${key}]` : `.${isPlainKey(key) ? String(key) : quote(String(key))}`,
    );
    const where = [`${this.file}:${this.lines.linePos(offset).line}`, keys.join('').replace(/^\./, '')];
    return [...where.filter(Boolean), message].join(': ');
  }

  private collectPlaces(parent: unknown, path: Path): void {
    const add = (key: PropertyKey, first: unknown, node: unknown) => {
      this.places.push({ path: [...path, key], start: (isNode(first) && first.range?.[0]) || 0, node });
      this.collectPlaces(node, [...path, key]);
    };
    if (isSeq(parent)) parent.items.forEach((item, index) => add(index, item, item));
    if (isMap(parent))
      for (const { key, value } of parent.items) add(isScalar(key) ? (key.source ?? '') : '', key, value);
  }

  private checkSyntax(): void {
    // Only the first: the later ones follow from it.
    const [error] = [...this.document.errors, ...this.document.warnings].sort((a, b) => a.pos[0] - b.pos[0]);
    if (!error) return;
    const { line } = this.lines.linePos(error.pos[0]);
    const lineStart = this.lines.lineStarts[line - 1] ?? 0;
    const place = this.places.find(({ start }) => start >= lineStart && start <= error.pos[0]);
    const path = place?.path.every(isPlainKey) ? place.path : [];
    const message = explainYamlError(error, this.text.split('\n')[line - 1] ?? '', isSql(place?.path ?? []));
    throw new ConfigError(this.describeAt(error.pos[0], path, message));
  }

  private checkPlace(place: Place): void {
    const { path, node } = place;
    const first = this.places.find((other) => startsWith(other.path, path));
    const problem = [
      first &&
        first !== place &&
        `Is also on line ${this.lines.linePos(first.start).line}. Keep one of the two.`,
      isAlias(node) &&
        !node.resolve(this.document) &&
        'YAML takes the "*" for an alias, but no anchor above has that name. Define it, or put the value in quotes.',
      isScalar(node) && findDamage(String(node.value)),
      isScalar(node) && isSql(path) && findSqlMisreading(node, this.text),
      isSeq(node) && isSql(path) && path.at(-1) === 'then' && findSplitStatement(node),
    ].find(Boolean);
    if (problem) throw new ConfigError(problem);
  }

  private expand(node: Scalar, path: Path, variables: Variables): void {
    const typed = showBraces(String(node.value));
    if (node.type === 'PLAIN' && /^(|~|null)$/i.test(typed)) {
      node.value = null;
      return;
    }
    const value = expandVariables(typed, (name) => variableAt(path, readVariable(variables, name))).trim();
    if (value !== typed.trim()) this.expanded.set(node, quote(typed));
    node.value = (node.type === 'PLAIN' ? jsonLiteralAt(path, typed) : undefined) ?? value;
  }
}
