import type { Refusal, Table } from '../catalog';
import { identifier, OPAQUE } from './sql-text';

const COMPARES_NEXT = /^\s*(?:[<>=]|!=|(?:is|not|in|between|like)\b)/i;

export function refuseSql(sql: string, tables: Table[]): Refusal | undefined {
  const columns = tables.flatMap((table) => table.columns.map(({ name }) => name.toLowerCase()));
  for (const { 0: part, index } of sql.matchAll(OPAQUE)) {
    // It would swallow the rest of the statement in which it is embedded.
    if (part.startsWith('#')) return { message: 'it has a # comment.', fix: 'Start the comment with "-- ".' };
    const name = part.slice(1, -1);
    const compared = COMPARES_NEXT.test(sql.slice(index + part.length));
    // Any text that is no number equals 0, so `"status" = 0` holds for the paid orders too.
    if (part.startsWith('"') && compared && columns.includes(name.toLowerCase())) {
      return {
        message: `MySQL reads ${part} as text, not as the column.`,
        fix: `Write ${identifier(name)}, in backticks.`,
      };
    }
  }
  return undefined;
}
