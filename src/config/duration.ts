import { ConfigError, quote } from './error';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** How far ahead a deadline may lie: ten calendar years, with room for their leap days. */
export const MAX_DEADLINE_MS = 3660 * DAY;

/** RabbitMQ refuses a queue whose TTL is longer. */
export const MAX_WAIT_QUEUE_MS = 3650 * DAY;

const SPELLINGS: [ms: number, names: string][] = [
  [7 * DAY, 'w wk wks week weeks 周'],
  [DAY, 'd day days 天'],
  [HOUR, 'h hr hrs hour hours 小时'],
  [MINUTE, 'm min mins minute minutes 分 分钟'],
  [SECOND, 's sec secs second seconds 秒'],
  [1, 'ms msec msecs milli millis millisecond milliseconds 毫秒'],
];
const UNIT_MS = new Map(SPELLINGS.flatMap(([ms, names]) => names.split(' ').map((name) => [name, ms])));
const SHORT_UNITS = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND });

const MAX_LENGTH = 200;
const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const BARE_NUMBER = new RegExp(`^${NUMBER}$`);
// A comma between two digits is never a separator: "1,5h" and "1,500ms" disagree on what it means.
const TERM = new RegExp(String.raw`(${NUMBER})\s*(\p{L}+)(?:\.(?!\d))?[\s,]*(?:and\s+(?=.))?`, 'guy');
const ISO_8601 = new RegExp(`^p((?:${NUMBER}[ymwd])*)(?:t((?:${NUMBER}[hms])+))?$`);
/** As .NET, Postgres and Python print a duration: `00:30:00`, `1.02:00:00`, `1 day, 2:00:00`. */
const CLOCK = /^(?:(\d+)(?:\.| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/;
const CALENDAR_UNIT = /^(mos?|mons?|mths?|months?|y|yrs?|years?|个?月|年)$/;
const EXAMPLES = 'Write a number and a unit (ms, s, m, h, d), such as 30m or 1h30m.';

/** Reads `30m`, `1h 30m`, `1.5 hours`, `00:30:00` or `PT30M` as whole milliseconds. A day is 24 hours. */
export function parseDuration(text: string): number {
  const refuse = (reason: string) => new ConfigError(`${quote(text)} ${reason}`);
  if (text.length > MAX_LENGTH) throw refuse(`is too long to be a duration. ${EXAMPLES}`);

  const words = toWords(text);
  if (BARE_NUMBER.test(words)) {
    throw refuse('has no unit, so it is ambiguous. Add one (ms, s, m, h, d), as in 30s or 30m.');
  }
  if (/^\d+:\d\d$/.test(words)) {
    throw refuse(
      'could be hours and minutes, or minutes and seconds. Write all three, as in 00:30:00, or 30m.',
    );
  }
  if (/^-[\d.p]/.test(words)) throw refuse('is negative. Write a duration without a minus sign.');

  const terms = [...words.matchAll(TERM)];
  if (words === '' || terms.map(([term]) => term).join('') !== words) {
    throw refuse(`is not a duration. ${EXAMPLES}`);
  }

  let totalMs = 0n;
  let previousUnitMs = Infinity;
  for (const [, amount = '', unit = ''] of terms) {
    if (CALENDAR_UNIT.test(unit)) {
      throw refuse('counts months or years, whose length varies. Count days, as in 30d.');
    }
    const unitMs = UNIT_MS.get(unit);
    if (unitMs === undefined) throw refuse(`has an unknown unit. ${EXAMPLES}`);
    // In "1m 2d" the m was probably meant as a month.
    if (unitMs >= previousUnitMs) throw refuse('must name each unit once, largest first, as in 1h30m.');
    previousUnitMs = unitMs;

    const termMs = multiplyExactly(amount, unitMs);
    if (termMs === undefined) throw refuse('is not a whole number of milliseconds. Round it.');
    totalMs += termMs;
  }
  if (totalMs > Number.MAX_SAFE_INTEGER) throw refuse('is too long to count in milliseconds. Shorten it.');
  return Number(totalMs);
}

/** Writes a duration in the largest unit that divides it exactly. Wait queues are named this way. */
export function formatDuration(ms: number): string {
  if (ms === 0) return '0s';
  const [unit, unitMs] = SHORT_UNITS.find(([, size]) => ms % size === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}

/** Lower case, with full-width characters narrowed, and a clock or ISO 8601 respelt as numbers and units. */
function toWords(text: string): string {
  const plain = text
    .replace(/[\uff01-\uff5e]/g, (character) => character.normalize('NFKC'))
    .trim()
    .toLowerCase()
    .replace(/^\+/, '');
  const [, days = '0', hours, minutes = '', seconds = ''] = CLOCK.exec(plain) ?? [];
  if (hours) return `${days}d${hours}h${minutes}m${seconds}s`;
  const iso = ISO_8601.exec(plain);
  return iso ? `${(iso[1] ?? '').replace('m', 'mo')}${iso[2] ?? ''}` : plain;
}

/** In floating point, 1.1 hours would come to 3960000.0000000005 ms. */
function multiplyExactly(amount: string, unitMs: number): bigint | undefined {
  const [whole = '', fraction = ''] = amount.split('.');
  const scaled = BigInt(whole + fraction) * BigInt(unitMs);
  const scale = 10n ** BigInt(fraction.length);
  return scaled % scale === 0n ? scaled / scale : undefined;
}
