import type { Database } from '../../database/database';
import { epochMs } from '../../database/sql-text';
import { resolveTable } from '../../rules/resolve-names';
import type { Entry } from './draft';
import { findChildren, findId, findOrders } from './find-orders';
import { guessDue } from './guess-due';
import { findLines, guessRelease } from './guess-release';
import { guessSet } from './guess-set';
import { guessWhen, readStatus } from './guess-when';
import { settingName, tableName } from './names';
import { readSchema } from './read-schema';
import { Sampler } from './sample-rows';
import { STATUS_COLUMN } from './status-words';

/** The keys of a rule that closes the shop's unpaid orders. Only reads. */
export async function guessRule(database: Database, typedTable?: string): Promise<Entry[]> {
  const tables = await readSchema(database);
  const chosen = typedTable === undefined ? undefined : await resolveTable(database, '--table', typedTable);
  const orders = tables.find(({ oid }) => oid === chosen?.oid) ?? findOrders(tables);
  const children = findChildren(tables, orders);
  const lines = findLines(children);
  // A release finds its lines by the rule's id, so the id must be the column that they hold.
  const id = lines?.target ?? findId(orders);
  const sampler = new Sampler(database);
  const status = await readStatus(sampler, orders, ...STATUS_COLUMN);
  const others = children.filter(({ table }) => table !== lines?.table).map(({ table }) => tableName(table));

  return [
    { key: 'table', value: tableName(orders) },
    id
      ? { key: 'id', value: settingName(id.name), note: 'What messages carry as "orderId".' }
      : { key: 'id', advice: 'A column with a unique index, whose value messages carry as "orderId".' },
    { key: 'due', value: await guessDue(sampler, orders) },
    await guessWhen(sampler, orders, status, children),
    await guessSet(sampler, orders, status),
    lines
      ? { key: 'release', value: guessRelease(tables, children, lines) }
      : {
          key: 'release',
          value: [],
          advice: 'No table of order lines was found, so no stock is given back.',
        },
    {
      key: 'then',
      value: [],
      note: 'Further SQL for the same transaction, such as returning a coupon. $1 is the array of closed ids.',
      advice:
        others.length > 0
          ? `Closing leaves these tables alone, though they refer to orders: ${others.join(', ')}.`
          : undefined,
    },
    { key: 'event', value: 'order.closed' },
    {
      key: 'since',
      value: await readClock(database),
      advice:
        'Orders that were due before now are left alone. To close and restock them too, move this back.',
    },
  ];
}

async function readClock(database: Database): Promise<string | undefined> {
  const [row] = await database.rows<{ ms: number }>(`SELECT ${epochMs('now()')} AS ms`);
  return row && new Date(row.ms).toISOString().replace(/\.\d+/, '');
}
