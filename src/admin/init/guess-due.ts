import type { Entry } from './draft';
import { bestNamed, settingName } from './names';
import { isTimestamp, type ShopColumn, type ShopTable } from './read-schema';
import type { Sampler } from './sample-rows';

const WHEN = '(_(at|on|time|date|ts|ms))?';
const PAYMENT_DEADLINE = new RegExp(`^pay(ment)?_(deadline|due|by|before|expires?|expiry)${WHEN}$`);
const DEADLINE = new RegExp(`^(expires?|expiry|expiration|reserved_until)${WHEN}$`);
const PLACED = new RegExp(`^(placed|ordered|submitted)${WHEN}$`);
const CREATED = new RegExp(
  `^(created?|creation|inserted|gmt_create|date_created|add_time|order_(date|time))${WHEN}$`,
);

/** The smallest step between time zones. */
const ZONE_STEP_MINUTES = 15;

export async function guessDue(sampler: Sampler, orders: ShopTable): Promise<Entry[]> {
  // Not a date: counted from midnight, every order would be overdue at once.
  const times = orders.columns.filter(
    (column) => isTimestamp(column) || ['integer', 'bigint'].includes(column.type),
  );
  const [deadline] = bestNamed(times, PAYMENT_DEADLINE, DEADLINE);
  const [created] = bestNamed(times, PLACED, CREATED);
  const column = deadline ?? created;
  const after = { key: 'after', value: '30m', advice: 'How long a buyer has to pay.' };
  if (!column) return [{ key: 'column', advice: 'The column that says when an order was placed.' }, after];

  const value = settingName(column.name);
  const entries: Entry[] = deadline
    ? [{ key: 'column', value, advice: `${value} should be the deadline for paying. NULL means none.` }]
    : [{ key: 'column', value }, after];
  if (!isTimestamp(column)) entries.push(await guessUnit(sampler, orders, column));
  if (column.type === 'timestamp without time zone') {
    const ages = created?.type === column.type ? await sampler.newestAges(orders, created) : [];
    entries.push(guessZone(orders, ages));
  }
  return entries;
}

export async function guessUnit(sampler: Sampler, orders: ShopTable, column: ShopColumn): Promise<Entry> {
  const largest = (await sampler.largest(orders, column)) ?? 0;
  const note = 'By the size of the values.';
  if (largest >= 1e9 && largest < 1e10) return { key: 'unit', value: 's', note };
  if (largest >= 1e12 && largest < 1e13) return { key: 'unit', value: 'ms', note };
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
  if (!isAheadOfUtc && isMadeByPrisma(orders)) {
    return { key, value: 'UTC', advice: 'The table looks made by Prisma, which writes UTC.' };
  }
  const hint = isAheadOfUtc
    ? 'The newest order is ahead of UTC.'
    : "Laravel uses the timezone in config/app.php, and JPA the JVM's unless hibernate.jdbc.time_zone is set.";
  return { key, advice: `The zone that these times are written in, such as UTC or Asia/Shanghai. ${hint}` };
}

function isMadeByPrisma({ columns }: ShopTable): boolean {
  return columns.some(
    (column) =>
      column.declaredType === 'timestamp(3) without time zone' && column.default === 'CURRENT_TIMESTAMP',
  );
}
