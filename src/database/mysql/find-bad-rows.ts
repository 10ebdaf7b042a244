import type { Sql } from '../database';
import { classifyCode, mysqlError, type MysqlError } from './errors';
import { startOver } from './lock-rows';

const SLICES = 8;
/** As many warnings as MariaDB keeps, and few enough rows to stay locked while each is tried. */
export const FEW = 64;

/** A quicker way to some of the bad rows in a slice, given the error that they had together. */
export type Shortcut = (ids: string[], error: MysqlError) => Promise<Map<string, MysqlError>>;

/**
 * The rows on which the attempt fails alone, each with its own error. It tries ever smaller slices in one
 * transaction, undoes each at once, and ends after `limitMs` with what it has found.
 */
export async function findBadRows(
  tx: Sql,
  ids: string[],
  attempt: (ids: string[]) => Promise<unknown>,
  limitMs: number,
  shortcut?: Shortcut,
): Promise<Map<string, MysqlError>> {
  const bad = new Map<string, MysqlError>();
  const until = performance.now() + limitMs;
  const waiting = [ids];
  for (let slice = waiting.pop(); slice && performance.now() < until; slice = waiting.pop()) {
    const error = await attempt(slice).then(() => undefined, refusal);
    await startOver(tx);
    if (!error) continue;
    const kind = classifyCode(error.code);
    // A missing grant or column fails on every row alike.
    if (slice.length === 1 || kind === 'rule') {
      for (const id of slice) bad.set(id, error);
      continue;
    }
    const found = kind === 'row' ? await take(tx, shortcut?.(slice, error)) : undefined;
    for (const [id, own] of found ?? []) bad.set(id, own);
    if (!found?.size) waiting.push(...split(slice).reverse());
  }
  return bad;
}

/** A shortcut that fails has found nothing. */
async function take(tx: Sql, shortcut?: ReturnType<Shortcut>): Promise<Map<string, MysqlError> | undefined> {
  const found = await shortcut?.catch((error: unknown) => void refusal(error));
  await startOver(tx);
  return found;
}

/** Tries one statement for each row, if there are few. What succeeds stays done until the transaction starts over. */
export async function oneByOne(
  tx: Sql,
  ids: string[],
  statement: (id: string) => Promise<unknown>,
): Promise<Map<string, MysqlError>> {
  const bad = new Map<string, MysqlError>();
  if (ids.length > FEW) return bad;
  await tx.run('SAVEPOINT ot_untried');
  for (const id of ids) {
    const error = await statement(id).then(() => undefined, refusal);
    if (!error) continue;
    bad.set(id, error);
    // It has waited for a second, with these rows locked.
    if (classifyCode(error.code) === 'lock') break;
    await tx.run('ROLLBACK TO ot_untried');
  }
  return bad;
}

function refusal(error: unknown): MysqlError {
  const answer = mysqlError(error);
  if (!answer || classifyCode(answer.code) === 'outage') throw error;
  return answer;
}

function split(ids: string[]): string[][] {
  const size = Math.max(Math.ceil(ids.length / SLICES), ids.length > FEW ? FEW : 1);
  return Array.from({ length: Math.ceil(ids.length / size) }, (_, index) =>
    ids.slice(index * size, (index + 1) * size),
  );
}
