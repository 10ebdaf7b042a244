import { type Entry, sentences } from './draft';
import { guessAfter } from './guess-after';
import { slowMethods, type Standing } from './guess-when';
import { bestNamed, listNames, settingName } from './names';
import { listLabels } from './read-labels';
import type { Shop } from './shop';
import { isNumber, isTimestamp, type ShopColumn, type ShopTable } from './shop-schema';
import { CART } from './status-words';

const WHEN = '(_(at|on|time|date|ts|ms))?';
const PAYMENT_DEADLINE = new RegExp(`^pay(ment)?_(deadline|due|by|before|end|expires?|expiry)${WHEN}$`);
const DEADLINE = new RegExp(
  `^(expires?|expiry|expiration|deadline|reserved_until|auto_(cancel|close))${WHEN}$`,
);
const PLACED = new RegExp(
  `^(order_|date_)?(placed|ordered|submitted|submit|checked_out|checkout(_completed)?)${WHEN}$`,
);
/** The end of the checkout where an order begins as a cart, and the end of the delivery elsewhere. */
const COMPLETED = new RegExp(`^completed${WHEN}$`);
const CREATED = new RegExp(
  `^(created?|creation|inserted|gmt_created?|date_(created|add|added|order)|(add|create)_?time|ctime|order_(date|time))${WHEN}$`,
);

/** The smallest step between time zones. */
const ZONE_STEP_MINUTES = 15;

/** `when` is the condition for an unpaid order, if one was guessed. */
export async function guessDue(shop: Shop, standing: Standing, when?: string): Promise<Entry[]> {
  const { sampler, orders } = shop;
  // Not a date: counted from midnight, every order would be overdue at once.
  const times = orders.columns.filter((column) => isTimestamp(column) || isNumber(column));
  const hasCarts = bestNamed(standing.status?.labels ?? [], CART).length > 0;
  const deadlines = bestNamed(times, PAYMENT_DEADLINE, DEADLINE).slice(0, 1);
  const [created] = bestNamed(times, CREATED);
  const candidates = [
    ...deadlines,
    ...bestNamed(times, PLACED, ...(hasCarts ? [COMPLETED] : [])).slice(0, 1),
    ...(created ? [created] : []),
  ];
  const { column, passedOver, unset } = await firstInUse(shop, candidates, when);
  if (!column) {
    const advice = 'The column that says when an order was placed.';
    return [{ key: 'column', advice }, await guessAfter(shop, standing)];
  }

  const value = settingName(column.name);
  const isDeadline = deadlines.includes(column);
  const slow = slowMethods(standing);
  const advice = sentences(
    isDeadline
      ? `${value} should be the deadline for paying. NULL means none.`
      : `${value} should be when the buyer placed the order, not when a cart was begun.`,
    isDeadline && slow.length > 0 && `It must allow days for orders paid by ${listLabels(slow)}.`,
    column.movesOnUpdate &&
      'It is declared ON UPDATE CURRENT_TIMESTAMP, so each change of an order moves its deadline.',
    hasCarts && column === created && 'Some rows of this table may be carts or drafts.',
    passedOver.length > 0 &&
      `${listNames(passedOver)} was passed over, as it holds no time in the orders tried.`,
    unset.nulls > 0 && `It is NULL in ${unset.nulls} of the orders tried, and such an order never closes.`,
    (unset.zeros > 0 || column.initial === '0') &&
      `An order with 0 there is overdue at once: add ${column.sql} > 0 to "when".`,
  );
  const entries: Entry[] = [
    { key: 'column', value, advice },
    ...(isDeadline ? [] : [await guessAfter(shop, standing)]),
  ];
  if (!isTimestamp(column)) entries.push(await guessUnit(shop, column));
  if (column.kind === 'localTime') {
    const clock = [created, isDeadline ? undefined : column].find((time) => time?.kind === 'localTime');
    entries.push(guessZone(orders, clock ? await sampler.newestAges(orders, clock) : []));
  }
  return entries;
}

/** The first column that holds a time in some unpaid order. With no such orders, the names decide. */
async function firstInUse({ sampler, orders }: Shop, candidates: ShopColumn[], when?: string) {
  const unpaid = when === undefined ? undefined : await sampler.meeting(orders, candidates, when);
  const rows =
    unpaid?.length || candidates.length === 0 ? (unpaid ?? []) : await sampler.latest(orders, candidates);
  // A small number is a duration or a flag.
  const isTime = (value: string | null | undefined) => typeof value === 'string' && !(Number(value) < 1e9);
  const position = Math.max(
    0,
    candidates.findIndex((_, i) => rows.some((row) => isTime(row[i]))),
  );
  const count = (value: string | null) => rows.filter((row) => row[position] === value).length;
  return {
    column: candidates[position],
    passedOver: candidates.slice(0, position),
    unset: { nulls: count(null), zeros: count('0') },
  };
}

/** What a number that stands for a time counts, by the size of its values. */
export async function readUnit(
  { sampler, orders }: Shop,
  column: ShopColumn,
): Promise<'s' | 'ms' | undefined> {
  const largest = Math.max(0, ...(await sampler.latest(orders, [column])).map(([value]) => Number(value)));
  if (largest >= 1e9 && largest < 1e10) return 's';
  return largest >= 1e12 && largest < 1e13 ? 'ms' : undefined;
}

async function guessUnit(shop: Shop, column: ShopColumn): Promise<Entry> {
  const value = await readUnit(shop, column);
  if (value) return { key: 'unit', value, note: 'By the size of the values.' };
  return {
    key: 'unit',
    advice: `Whether ${settingName(column.name)} counts seconds (s) or milliseconds (ms) since 1970.`,
  };
}

/** A zone too far east would close orders hours early, so one is guessed only on evidence. */
function guessZone(orders: ShopTable, ages: { zone: string; minutes: number }[]): Entry {
  const key = 'zone';
  // Had the true zone been further west, this value could not have been written yet.
  const recent = ages.find(({ minutes }) => minutes > -1 && minutes < ZONE_STEP_MINUTES);
  if (recent) {
    return {
      key,
      value: recent.zone,
      advice: `Read in ${recent.zone}, the newest order was placed minutes ago.`,
    };
  }
  const isAheadOfUtc = (ages[0]?.minutes ?? 0) <= -1;
  if (!isAheadOfUtc && orders.columns.some(({ madeByPrisma }) => madeByPrisma)) {
    return { key, value: 'UTC', advice: 'The table looks made by Prisma, which writes UTC.' };
  }
  const hint = isAheadOfUtc
    ? 'The newest order is ahead of UTC.'
    : "Laravel uses the timezone in config/app.php, and JPA the JVM's unless hibernate.jdbc.time_zone is set.";
  return { key, advice: `The zone that these times are written in, such as UTC or Asia/Shanghai. ${hint}` };
}
