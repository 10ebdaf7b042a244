import { isScalar, type Scalar, type YAMLError, type YAMLSeq } from 'yaml';
import { hasOpenQuote, isWholeStatement, outline } from './sql-text';

// YAML gives meaning to characters that are everyday SQL. Under "|" it gives meaning to none.
export const USE_A_BLOCK =
  'Start the value with "|", and put the SQL, unchanged and indented, on the next line.';

/** How YAML has changed this SQL from what was typed, if it has. */
export function findSqlMisreading(node: Scalar, text: string): string | undefined {
  const [start, end] = node.range ?? [0, 0];
  const typed = text.slice(start, end);
  const sql = String(node.value);

  const comment = node.type === 'PLAIN' ? /^[ \t]+(#.*)/.exec(text.slice(end))?.[1] : undefined;
  if (comment && (hasOpenQuote(sql) || /^#(>|-\s*('|array\b))/i.test(comment))) {
    return `YAML takes " #" for the start of a comment, which cuts this SQL short. ${USE_A_BLOCK}`;
  }
  if (node.type === 'QUOTE_DOUBLE' && /\\/.test(typed.replace(/\\["\\nt\n]|\\u[\da-f]{4}/gi, ''))) {
    return `Between double quotes YAML takes a backslash for an escape. ${USE_A_BLOCK}`;
  }
  if (node.type !== 'BLOCK_LITERAL' && /--.*\n\s*(?!--)\S/.test(outline(unwrap(node, typed)))) {
    return `YAML joins these lines, so the -- comment would swallow the SQL after it. ${USE_A_BLOCK}`;
  }
  return undefined;
}

function unwrap(node: Scalar, typed: string): string {
  if (node.type === 'QUOTE_DOUBLE') return typed.slice(1, -1).replaceAll('\\"', '"');
  if (node.type === 'QUOTE_SINGLE') return typed.slice(1, -1).replaceAll("''", "'");
  return node.type === 'BLOCK_FOLDED' ? typed.replace(/.*/, '') : typed;
}

export function findSplitStatement({ flow, items }: YAMLSeq): string | undefined {
  const isPiece = (item: unknown) => isScalar(item) && !isWholeStatement(String(item.value));
  return flow && items.length > 1 && items.some(isPiece)
    ? 'Inside [ ] YAML splits SQL at every comma. Drop the brackets, and give each statement its own "- " line.'
    : undefined;
}

/** Says what is wrong with a line that YAML cannot read, in terms of what was typed. Never shows the line. */
export function explainYamlError(error: YAMLError, line: string, isSql: boolean): string {
  const value = line.replace(/^\s*(- +)?([\w-]+:\s+)?/, '');
  if (error.code === 'TAB_AS_INDENT' || /^ *\t/.test(line))
    return 'Is indented with a tab. Indent with spaces.';
  if (error.code === 'MULTIPLE_DOCS') return 'A second document starts here. Remove the "---" line.';
  if (/^\s*(- +)?[\p{L}\p{N}_-]+：/u.test(line)) return 'Has a full-width colon. Write ": " after the key.';
  if (/^\s*(- +)?[\w-]+(:\S|\s*=)/.test(line) && !isSql) return 'Write a colon and a space after the key.';
  if (/^("[^"]*"|'[^']*')\s*[^\s#,:}\]]/.test(value)) {
    const remedy = isSql ? USE_A_BLOCK : `Put the whole value in single quotes, as in '"sales"."Order"'.`;
    return `Starts with a quote, so YAML ends it at the next one. ${remedy}`;
  }
  if (!isSql && /\{[\w-]+\}/.test(value))
    return 'YAML takes the braces of a {name} for its own. Put the whole value in quotes.';
  if (isSql && value.includes(': ')) return `YAML takes ": " for the end of a key. ${USE_A_BLOCK}`;
  if (error.code === 'TAG_RESOLVE_FAILED') return 'YAML takes the "!" for a tag. Put the value in quotes.';
  const remedy = isSql
    ? `Check the indentation, or keep YAML out of the SQL. ${USE_A_BLOCK}`
    : 'Check the indentation, quotes and brackets here and on the line above.';
  return `Is not valid YAML (${error.message.replace(/: .*/s, '')}). ${remedy}`;
}
