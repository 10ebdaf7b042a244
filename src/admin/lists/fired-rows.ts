import { findStart } from '../../events/late-payments/closes';
import { CLOSE_RULE } from '../../presets/shop/rules';
import { queryRule } from '../reports/installation';
import type { ListedRow } from '../reports/list-schema';
import { parseRowData } from '../reports/row-data';
import { timestampOf } from '../reports/timestamp';
import { BLANK_ROW, CursorError, type Listing, type Position, type RowSource } from './source';

const REFUNDS_LISTED_MS = 7 * 86_400_000;

interface Entry {
  historyId: string;
  id: string;
  dueAtMs: number | null;
  firedAtMs: number | null;
  noticedAtMs: number | null;
  data: string | null;
}

/** The rule's firings of this age at most, newest first. */
export function firedRows(listing: Listing, withinMs: number): RowSource {
  const { db, rule } = listing;
  const { now, intervalMs } = rule.dialect;
  return async (after, wanted) => {
    const recent = `entry.id > ${await findStart(db, withinMs)} AND entry.fired_at >= ${now} - ${intervalMs(withinMs)}`;
    const query = `SELECT ${columns(listing)} FROM ${db.own.history} entry WHERE entry.rule = $1 AND ${recent}`;
    return readPage(listing, 'fired', query, 'entry.id', after, wanted);
  };
}

/** The rows that were paid after the rule had closed them, the latest close first. */
export function paidLateRows(listing: Listing): RowSource {
  const { db, rule } = listing;
  const { history, latePayments } = db.own;
  return async (after, wanted) => {
    if (rule.name !== CLOSE_RULE) {
      const query = `SELECT ${columns(listing, 'late.noticed_at')} FROM ${latePayments} late
                     JOIN ${history} entry ON entry.id = late.history_id WHERE late.rule = $1`;
      return readPage(listing, 'paid_after_close', query, 'late.history_id', after, wanted);
    }
    // The bundled shop takes its payments itself, and has asked for a refund of each late one.
    const query = `SELECT ${columns(listing, 'payment.fired_at', 'payment.id')} FROM ${history} payment
                   JOIN ${history} entry ON entry.row_id = payment.row_id AND entry.rule = $1 AND entry.id < payment.id
                   WHERE payment.rule = 'shop.pay' AND payment.event = 'order.refund_requested'
                     AND payment.id > ${await findStart(db, REFUNDS_LISTED_MS)}`;
    return readPage(listing, 'paid_after_close', query, 'payment.id', after, wanted);
  };
}

function columns({ rule: { dialect } }: Listing, noticedAt?: string, historyId = 'entry.id'): string {
  const { text, epochMs } = dialect;
  return `${text(historyId)} AS "historyId", entry.row_id AS id, ${epochMs('entry.due_at')} AS "dueAtMs",
          ${epochMs('entry.fired_at')} AS "firedAtMs", ${noticedAt ? epochMs(noticedAt) : 'NULL'} AS "noticedAtMs", entry.data`;
}

async function readPage(
  listing: Listing,
  state: ListedRow['state'],
  query: string,
  order: string,
  after: Position | undefined,
  wanted: number,
): ReturnType<RowSource> {
  const { db, rule } = listing;
  const [lastId] = after ?? [];
  if (lastId !== undefined && !/^\d{1,18}$/.test(lastId)) throw new CursorError();
  const text = `${query} AND ${lastId ? `${order} < ${lastId}` : 'true'} ORDER BY ${order} DESC LIMIT ${wanted + 1}`;
  const entries = await queryRule<Entry>(db, rule, text, rule.name);
  const last = entries.length > wanted ? entries[wanted - 1] : undefined;
  const rows = entries.slice(0, wanted).map(({ id, dueAtMs, firedAtMs, noticedAtMs, data }) => ({
    ...BLANK_ROW,
    id,
    state,
    dueAt: timestampOf(dueAtMs),
    firedAt: timestampOf(firedAtMs),
    noticedAt: timestampOf(noticedAtMs),
    // A timer's own data need not be an object.
    data: rule.data ? parseRowData(data) : null,
  }));
  return { rows, next: last && [last.historyId] };
}
