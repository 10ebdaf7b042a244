import { ConfigError } from './error';

/** The parts of SQL inside which punctuation means nothing: strings, quoted names and comments. */
const OPAQUE =
  /(?<![\w$])[eE]'(?:\\[^]|''|[^'\\])*'|'[^']*'|"[^"]*"|`[^`]*`|(?<![\w$])(\$(?:[A-Za-z_]\w*)?\$)[^]*?\1|--[^\n]*|\/\*[^]*?\*\//g;

const STATEMENT = /^[\s(]*(update|delete|insert|replace|merge|select|with|call|do|notify|values|refresh)\b/i;

/** The SQL with each string, quoted name and block comment blanked out. Of a line comment, the `--` stays. */
export function outline(sql: string): string {
  return sql.replace(OPAQUE, (part) => (part.startsWith('--') ? '--' : ' '));
}

/** Replaces each parameter, such as `$1` or `$ids`, that stands outside strings, quoted names and comments. */
export function replaceParameters(sql: string, replace: (parameter: string) => string): string {
  const parts = new RegExp(String.raw`${OPAQUE.source}|(?<![\w$])(\$\w+)`, 'g');
  return sql.replace(parts, (part, _tag, parameter?: string) => (parameter ? replace(parameter) : part));
}

export function hasOpenQuote(sql: string): boolean {
  return /['"`]/.test(outline(sql));
}

/** Checks SQL that will stand inside a larger statement, and drops its line comments and final semicolon. */
export function readSql(text: string): string {
  const sql = withDoubledQuotes(text)
    .replace(OPAQUE, (part) => (part.startsWith('--') ? '' : part))
    .replace(/[\s;]+$/, '')
    .trim();
  const bare = outline(sql);
  if (sql === '') throw new ConfigError('Has no SQL. Write some, or remove the key.');
  if (/[“”‘’]/.test(bare)) throw new ConfigError('Has curly quotes, which SQL does not know. Use \' and ".');
  if (/^\s*#(?![>-])/m.test(bare))
    throw new ConfigError('Under "|" a # starts no comment. Start the line with -- instead.');
  if (hasOpenQuote(sql)) throw new ConfigError('Has a quote that is never closed. Close it.');
  if (!hasBalancedParentheses(bare)) throw new ConfigError('Its parentheses do not pair up. Check them.');
  if (bare.includes(';')) {
    throw new ConfigError('Holds several statements. Give each further one its own "- " line under "then".');
  }
  // Postgres reads a no-break space, as pasted from a web page, as a letter of a name.
  return sql.replace(new RegExp(`${OPAQUE.source}|[\u00a0\u3000]`, 'g'), (part) =>
    part.trim() ? part : ' ',
  );
}

const WITH_ESCAPES = /'(?:\\[^]|[^'\\])*'|"(?:\\[^]|[^"\\])*"|`[^`]*`|--[^\n]*|\/\*[^]*?\*\//g;

/** MySQL's `'it\'s'` as `'it''s'`, which reads the same everywhere. SQL that is sound without such escapes stays. */
function withDoubledQuotes(sql: string): string {
  if (!/['"\\]/.test(outline(sql))) return sql;
  return sql.replace(WITH_ESCAPES, (part) =>
    part.replace(/\\([^])/g, (escape, next: string) => (part.startsWith(next) ? next + next : escape)),
  );
}

/** As `readSql`, for what follows the keyword; the keyword itself may be typed too. */
export function readClause(keyword: 'where' | 'set', text: string): string {
  return readSql(text.replace(new RegExp(String.raw`^\s*${keyword}\s+(?![\s=])`, 'i'), ''));
}

export function readStatement(text: string): string {
  const sql = readSql(text);
  if (!STATEMENT.test(outline(sql))) {
    throw new ConfigError('Must be a whole statement, such as UPDATE, DELETE, INSERT, SELECT or CALL.');
  }
  return sql;
}

export function isWholeStatement(typed: string): boolean {
  const sql = withDoubledQuotes(typed);
  const bare = outline(sql);
  return STATEMENT.test(bare) && !hasOpenQuote(sql) && hasBalancedParentheses(bare);
}

function hasBalancedParentheses(bare: string): boolean {
  let depth = 0;
  for (const character of bare) {
    if (character === '(') depth++;
    if (character === ')' && --depth < 0) return false;
  }
  return depth === 0;
}
