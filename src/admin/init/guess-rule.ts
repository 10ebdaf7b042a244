import type { Database } from '../../database/database';
import { resolveTable } from '../../rules/resolve-names';
import { type Entry, sentences } from './draft';
import { findChildren } from './find-children';
import { findId, findOrders } from './find-orders';
import { guessDue } from './guess-due';
import { guessRelease } from './guess-release';
import { guessSet } from './guess-set';
import { guessWhen, readStanding } from './guess-when';
import { bestNamed, listNames, settingName, tableName } from './names';
import { readClockMs } from './queries';
import { Sampler } from './sample-rows';
import type { Shop } from './shop';
import type { ShopTable } from './shop-schema';

/** The keys of a rule that closes the shop's unpaid orders. Only reads. */
export async function guessRule(database: Database, typedTable?: string): Promise<Entry[]> {
  const typed = typedTable === undefined ? undefined : await resolveTable(database, '--table', typedTable);
  const tables = await database.backend.survey.readTables(database, typed?.schema);
  const chosen = tables.find(({ schema, name }) => schema === typed?.schema && name === typed.name);
  const { orders, rivals } = chosen ? { orders: chosen, rivals: [] } : findOrders(tables);
  const sampler = new Sampler(database);
  const shop = { sampler, tables, orders, id: findId(orders), children: findChildren(tables, orders) };

  const standing = await readStanding(shop);
  const when = await guessWhen(shop, standing);
  const due = await guessDue(shop, standing, when.sql);
  const set = await guessSet(shop, standing);
  const release = await guessRelease(shop, when.sql);
  const nowMs = await readClockMs(database);
  return [
    describeTable(shop, rivals),
    describeId(shop),
    { key: 'due', value: due },
    when.entry,
    set,
    release.entry,
    describeThen(shop, release.lines),
    { key: 'event', value: 'order.closed' },
    {
      key: 'since',
      value: nowMs === undefined ? undefined : new Date(nowMs).toISOString().replace(/\.\d+/, ''),
      advice:
        'Orders that were due before now are left alone. To close and restock them too, move this back.',
    },
  ];
}

function describeTable({ orders, sampler }: Shop, rivals: ShopTable[]): Entry {
  const advice = sentences(
    orders.unfit,
    rivals.length > 0 &&
      `If the buyers' orders are in ${listNames(rivals)} instead, run init again with --table.`,
    ...[...sampler.unreadable].map(
      ([table, reason]) =>
        `No guess was tried on the rows of ${tableName(table)}, which could not be read: ${reason}.`,
    ),
  );
  return { key: 'table', value: tableName(orders), advice };
}

function describeId({ id, orders }: Shop): Entry {
  const [only, second] = id.map(({ name }) => settingName(name));
  if (!only)
    return { key: 'id', advice: 'A column with a unique index, whose value messages carry as "orderId".' };
  const isIndexed = orders.indexes.some(({ unique, columns }) => unique && columns.length === id.length);
  const advice = isIndexed ? undefined : 'No index makes this unique across the partitions, but it must be.';
  if (!second) return { key: 'id', value: only, note: 'What messages carry as "orderId".', advice };
  const list = id.map(({ name }) => settingName(name));
  return { key: 'id', value: { list }, note: 'Messages carry these as an array under "orderId".', advice };
}

function describeThen({ orders, children }: Shop, lines: ShopTable | undefined): Entry {
  const others = children.map(({ table }) => table).filter((table) => table !== lines);
  const spent = bestNamed(
    orders.columns,
    /(^|_)(coupon|voucher|gift_card)(_(id|code))?$|^used?_(points?|integra\w+|balance)$/,
  );
  return {
    key: 'then',
    value: [],
    note: 'Further SQL for the same transaction, such as returning a coupon. "IN ($ids)" finds the closed orders.',
    advice: sentences(
      others.length > 0 &&
        `Closing leaves these tables alone, though they refer to orders: ${listNames(others)}.`,
      spent.length > 0 && `It gives back nothing for ${listNames(spent)}.`,
    ),
  };
}
