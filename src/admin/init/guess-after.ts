import { type Entry, sentences } from './draft';
import { findTimeouts, type Timeout } from './find-timeouts';
import { slowMethods, type Standing } from './guess-when';
import { isIn, listLabels } from './read-labels';
import type { Shop } from './shop';

const USUAL_MINUTES = 30;
const SLOW_DAYS = 7;
const LISTED_VALUES = 5;

const word = (english: string, chinese: string) =>
  new RegExp(`(^|[^a-z])(${english})($|[^a-z])|${chinese}`, 'i');
const UNITS = [
  { unit: 'ms', perDay: 86_400_000, pattern: word('ms|millis|milliseconds', '毫秒') },
  { unit: 's', perDay: 86_400, pattern: word('secs?|seconds', '(?<!毫)秒(?!杀)') },
  { unit: 'm', perDay: 1440, pattern: word('mins?|minutes?', String.raw`分钟|[(（:：]分|分[)）]`) },
  { unit: 'h', perDay: 24, pattern: word('hrs?|hours?', '小时') },
  { unit: 'd', perDay: 1, pattern: word('days?', '天') },
];

/** How long a buyer has to pay: the shop's own setting if it keeps one, and longer for a bank transfer. */
export async function guessAfter(shop: Shop, standing: Standing): Promise<Entry> {
  const key = 'after';
  const [timeout, ...others] = await findTimeouts(shop);
  const slow = slowMethods(standing);
  const isSlow = standing.method && slow.length > 0 ? isIn(standing.method.column.sql, slow) : undefined;
  const allowDays = (sql: string, perDay: number) =>
    isSlow ? `CASE WHEN ${isSlow} THEN ${SLOW_DAYS * perDay} ELSE ${sql} END` : sql;
  const slowAdvice =
    isSlow && `Orders paid by ${listLabels(slow)} get ${SLOW_DAYS} days, since that money is slow to arrive.`;

  if (!timeout) {
    const advice = sentences('How long a buyer has to pay.', slowAdvice);
    if (!isSlow) return { key, value: `${USUAL_MINUTES}m`, advice };
    const sql = { key: 'sql', value: allowDays(String(USUAL_MINUTES), 1440) };
    return { key, value: [sql, { key: 'unit', value: 'm' }], advice };
  }

  const units = UNITS.filter(({ pattern }) => pattern.test(timeout.words));
  const known = units.length === 1 && !timeout.isInterval ? units[0] : undefined;
  const sql = known && isSlow ? allowDays(`(${timeout.sql})`, known.perDay) : timeout.sql;
  const advice = sentences(
    `${timeout.label} should be how long a buyer has to pay.`,
    describeValues(timeout),
    others.length > 0 && `Other candidates: ${others.map(({ label }) => label).join(', ')}.`,
    known
      ? slowAdvice
      : isSlow && `Orders paid by ${listLabels(slow)} need days: give them a rule of their own.`,
    `For a fixed time, write "after: ${USUAL_MINUTES}m".`,
  );
  const source = timeout.isAmbiguous
    ? {
        key: 'sql',
        advice: `Several rows have this setting. Narrow this to the one that applies: ${sql.replaceAll('\n', ' ')}`,
      }
    : { key: 'sql', value: sql };
  const unit = known
    ? { key: 'unit', value: known.unit, note: 'By its name or comment.' }
    : { key: 'unit', advice: 'What that number counts: ms, s, m, h or d.' };
  return { key, value: timeout.isInterval ? [source] : [source, unit], advice };
}

function describeValues({ values }: Timeout): string {
  const shown = [...new Set(values)].slice(0, LISTED_VALUES).map((value) => value ?? 'NULL');
  const now = shown.length > 0 ? `It holds ${shown.join(', ')}.` : 'No row has it yet.';
  return `${now} Where it is missing, NULL or 0, orders never close.`;
}
