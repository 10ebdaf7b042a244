import { MAX_DATA_BYTES } from '../../../config/call-settings';
import type { Sql } from '../../database';
import type {
  Destinations,
  Heading,
  HistoryEntry,
  OrderLine,
  ReleaseWarning,
  Written,
} from '../../firing-values';
import type { Rule } from '../../rule/rule';
import { byIds } from '../lock-rows';
import { selectJson } from '../select-json';
import { literal, valueSql } from '../sql-text';
import { inChunks, writeHistory as insertHistory, type HistoryRow } from '../write-history';
import { linesOf, releasedByOrder, totalsOf } from './lines';
import { keyed } from './tables';

/** Rows whose `data` is in memory at once, and that one CASE tells apart. */
const ROWS_AT_ONCE = 250;

/** What was written stays at hand, so that nothing has to be read back. */
interface Kept extends Written {
  rows: HistoryRow[];
  /** In the order of `rows`. */
  historyIds: number[];
}

export async function writeHistory(
  tx: Sql,
  { webhooks, brokerOff }: Destinations,
  { rule, source, event, releases = [], traces }: Heading,
  entries: HistoryEntry[],
): Promise<Kept> {
  const ids = entries.map(({ id }) => id);
  const [toRelease, released] = [[] as Written['toRelease'], new Map<string, string>()];
  for (const release of releases) {
    const lines = await linesOf(tx, release, ids);
    toRelease.push({ release, totals: totalsOf(lines) });
    for (const [id, text] of releasedByOrder(release, lines)) {
      const earlier = released.get(id);
      released.set(id, earlier === undefined ? text : `${earlier},${text}`);
    }
  }
  const rows = entries.map(({ id, dueAtMs, data, event: own }, index) => {
    const lines = released.get(id);
    return {
      id,
      dueAtMs,
      data,
      event: own ?? event,
      released: lines && `[${lines}]`,
      trace: traces?.[index],
    };
  });
  const withoutLines = releases.length > 0 ? ids.filter((id) => !released.has(id)) : [];
  const written = await insertHistory(tx, { rule, source, webhooks, brokerOff }, rows);
  return { ...written, rows, toRelease, withoutLines };
}

export async function storeData(tx: Sql, rule: Rule, written: Kept, ids: string[]): Promise<string[]> {
  const tooLarge: string[] = [];
  for (let start = 0; start < ids.length; start += ROWS_AT_ONCE) {
    const rows = await readData(tx, rule, ids.slice(start, start + ROWS_AT_ONCE));
    for (const [id, data] of rows) if (Buffer.byteLength(data) > MAX_DATA_BYTES) tooLarge.push(id);
    if (tooLarge.length === 0) await fillIn(tx, written, 'data', new Map(rows));
  }
  return tooLarge;
}

export function readData(tx: Sql, rule: Rule, ids: string[]): Promise<[id: string, json: string][]> {
  // Inside an array, MariaDB would take the text for JSON. The prefix keeps it text.
  return selectJson(tx, [rule.id.textSql, `CONCAT('', ${rule.data ?? 'NULL'})`], byIds(keyed(rule), ids));
}

export function noteUnmatched(
  tx: Sql,
  _rule: string,
  written: Kept,
  unmatched: Map<string, unknown[]>,
): Promise<void> {
  const texts = new Map([...unmatched].map(([id, lines]) => [id, JSON.stringify(lines)]));
  return fillIn(tx, written, 'unmatched', texts);
}

async function fillIn(
  tx: Sql,
  { rows, historyIds }: Kept,
  column: 'data' | 'unmatched',
  texts: Map<string, string>,
): Promise<void> {
  if (texts.size === 0) return;
  const wanted = rows.flatMap(({ id }, index) =>
    texts.has(id) ? { historyId: historyIds[index], text: texts.get(id) } : [],
  );
  const spell = ({ historyId, text }: (typeof wanted)[number]) =>
    `WHEN ${valueSql(historyId)} THEN ${valueSql(text)}`;
  for (const chunk of inChunks(wanted, spell)) {
    await tx.run(
      `UPDATE ${tx.own.history} FORCE INDEX (PRIMARY) SET ${column} = CASE id ${chunk.values.join(' ')} END
       WHERE id IN (${chunk.rows.map(({ historyId }) => historyId).join()})`,
    );
  }
}

export function readReleased(_tx: Sql, _rule: string, { rows }: Kept): Promise<OrderLine[]> {
  type Released = { to: string; lines: OrderLine['line'][] }[];
  return Promise.resolve(
    rows.flatMap(({ id, released = '[]' }) =>
      (JSON.parse(released) as Released).flatMap(({ to, lines }) =>
        lines.map((line) => ({ id, to, line, quantity: Number(line.quantity) })),
      ),
    ),
  );
}

export async function insertWarnings(
  tx: Sql,
  rule: string,
  { rows, historyIds, firedAtMs }: Kept,
  warnings: ReleaseWarning[],
): Promise<void> {
  const historyIdOf = new Map(rows.map(({ id }, index) => [id, historyIds[index]]));
  const shared = `${literal(rule)},${valueSql(new Date(firedAtMs))}`;
  const spell = ({ id, kind, lines }: ReleaseWarning): string =>
    `(${shared},${valueSql([historyIdOf.get(id), kind, JSON.stringify(lines)])})`;
  for (const { values } of inChunks(warnings, spell)) {
    await tx.run(
      `INSERT INTO ${tx.own.releaseWarnings} (rule, fired_at, history_id, kind, \`lines\`) VALUES ${values.join()}`,
    );
  }
}
