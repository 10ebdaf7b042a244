export type Command = 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE';

export interface Name {
  schema?: string;
  name: string;
}

export interface RelationName extends Name {
  commands: Command[];
  /** It follows a comma, so it may as well be a column. */
  doubtful: boolean;
}

const PART = String.raw`"(?:[^"]|"")+"|[\p{L}_][\p{L}\d_$]*`;
const NAME = String.raw`(?:(${PART})\s*\.\s*)?(${PART})`;
const BEFORE_RELATION = String.raw`\b(?:delete\s+from|insert\s+into|merge\s+into|from|join|update|using|table)\b|,`;
const RELATION = new RegExp(String.raw`(${BEFORE_RELATION})(?=[\s(]*(?:only\s+)?${NAME})`, 'giu');
const CALL = new RegExp(String.raw`${NAME}\s*\(`, 'giu');
const ROW_LOCK = /\bfor\s+(no\s+key\s+|key\s+)?(update|share)\b/i;

/** The names that stand where a table or a view may. The catalog says which of them are one. */
export function relationsIn(sql: string): RelationName[] {
  const code = codeOf(sql);
  // Postgres locks only the rows that the policies for UPDATE show.
  const reading: Command[] = ROW_LOCK.test(code) ? ['SELECT', 'UPDATE'] : ['SELECT'];
  const changing: Record<string, Command[] | undefined> = {
    insert: ['INSERT'],
    update: ['SELECT', 'UPDATE'],
    delete: ['SELECT', 'DELETE'],
  };
  return [...code.matchAll(RELATION)].map(([, keyword = '', schema, name = '']) => ({
    ...nameOf(schema, name),
    commands: changing[keyword.slice(0, 6).toLowerCase()] ?? reading,
    doubtful: keyword === ',',
  }));
}

export function functionsIn(sql: string): Name[] {
  return [...codeOf(sql).matchAll(CALL)].map(([, schema, name = '']) => nameOf(schema, name));
}

/** Without comments, and without strings unless it runs them. */
function codeOf(sql: string): string {
  const runsStrings = /\bexecute\b/i.test(sql);
  return sql.replace(/"[^"]*"|'[^']*'|--[^\n]*|\/\*[^]*?\*\//g, (part) =>
    part.startsWith('"') || (runsStrings && part.startsWith("'")) ? part : ' ',
  );
}

function nameOf(schema: string | undefined, name: string): Name {
  const fold = (part: string): string =>
    part.startsWith('"')
      ? part.slice(1, -1).replaceAll('""', '"')
      : part.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return { schema: schema && fold(schema), name: fold(name) };
}
