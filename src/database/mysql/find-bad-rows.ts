import type { Sql } from '../database';
import { classifyCode, mysqlError, type MysqlError } from './errors';
import { startOver } from './lock-rows';

const SLICES = 8;

/**
 * The rows on which the attempt fails alone, each with its own error. It tries ever smaller slices in one
 * transaction, undoes each at once, and ends after `limitMs` with what it has found.
 */
export async function findBadRows(
  tx: Sql,
  ids: string[],
  attempt: (ids: string[]) => Promise<unknown>,
  limitMs: number,
): Promise<Map<string, MysqlError>> {
  const bad = new Map<string, MysqlError>();
  const until = performance.now() + limitMs;
  const waiting = [ids];
  for (let slice = waiting.pop(); slice && performance.now() < until; slice = waiting.pop()) {
    const error = await attempt(slice).then(() => undefined, refusal);
    await startOver(tx);
    if (!error) continue;
    // A missing grant or column fails on every row alike.
    if (slice.length > 1 && classifyCode(error.code) !== 'rule') waiting.push(...split(slice).reverse());
    else for (const id of slice) bad.set(id, error);
  }
  return bad;
}

function refusal(error: unknown): MysqlError {
  const answer = mysqlError(error);
  if (!answer || classifyCode(answer.code) === 'outage') throw error;
  return answer;
}

function split(ids: string[]): string[][] {
  const size = Math.ceil(ids.length / SLICES);
  return Array.from({ length: Math.ceil(ids.length / size) }, (_, index) =>
    ids.slice(index * size, (index + 1) * size),
  );
}
