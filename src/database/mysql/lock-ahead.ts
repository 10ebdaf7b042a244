import type { Sql } from '../database';
import { mask } from './sql-text';

/**
 * Locks the rows that an UPDATE or DELETE of the shop's is about to change, and says whether all were free: on MySQL
 * these statements have no NOWAIT. It is for those that `planByKey` cannot take, which may still wait a second for
 * a row that they only pass.
 */
export async function lockAhead(tx: Sql, statement: string): Promise<boolean> {
  const rows = rowsOf(statement);
  if (rows === undefined) return true;
  // NOWAIT would also fail on a locked row that a scan only passes.
  const locked = await count(tx, `${rows} FOR UPDATE SKIP LOCKED`);
  return locked >= (await count(tx, rows));
}

async function count(tx: Sql, rows: string): Promise<number> {
  const [row] = await tx.rows<{ count: bigint }>(`SELECT count(*) AS count ${rows}`);
  return Number(row?.count);
}

const UPDATE =
  /^\s*update\s+(?:(?:low_priority|ignore)\s+)*(.*?)\bset\b.*?(\bwhere\b.*?)?(?:\b(?:order\s+by|limit)\b.*)?$/dis;
const DELETE =
  /^\s*delete\b.*?\bfrom\b(?:.*?\busing\b(?!\s*\())?(.*?)(\bwhere\b.*?)?(?:\b(?:order\s+by|limit|returning)\b.*)?$/dis;

/** The statement's `FROM … WHERE …`. */
export function rowsOf(statement: string): string | undefined {
  const outer = outermost(mask(statement));
  const [, tables, where] = (UPDATE.exec(outer) ?? DELETE.exec(outer))?.indices ?? [];
  return tables && `FROM ${statement.slice(...tables)} ${where ? statement.slice(...where) : ''}\n`;
}

/** With what stands in parentheses overwritten. */
export function outermost(masked: string): string {
  let depth = 0;
  return masked.replace(/[()]|[^()]+/g, (part) => {
    if (part === '(') depth++;
    else if (part === ')') depth--;
    else if (depth > 0) return ' '.repeat(part.length);
    return part;
  });
}
