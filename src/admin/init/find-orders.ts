import { ConfigError } from '../../config/error';
import { findChildren } from './find-children';
import { lineCandidates } from './find-lines';
import { bestNamed, nounOf, prefer, snakeCase, tableName } from './names';
import { primaryKey, type ShopColumn, type ShopTable } from './shop-schema';
import { STATUS_COLUMN } from './status-words';

const LISTED_TABLES = 20;
const ORDERS = /(^|_)order$/;
/** Orders of other kinds than a buyer's. */
const OTHER_ORDERS =
  /(^|_)(purchase|supply|work|repair|pay|payment|refund|return|recharge|delivery|sort)_order$/;

/** The table of orders, and the others that might have been. */
export function findOrders(tables: ShopTable[]): { orders: ShopTable; rivals: ShopTable[] } {
  if (tables.length === 0) {
    throw new ConfigError("The database has no tables. Check that DATABASE_URL names the shop's database.");
  }
  const named = tables.filter((table) => ORDERS.test(nounOf(table)));
  const plausible = prefer(named, hasStatus);
  const candidates = prefer(
    plausible,
    ({ visible }) => visible,
    (table) => hasStatus(table) && !OTHER_ORDERS.test(nounOf(table)),
    (table) => lineCandidates(findChildren(tables, table), table).length > 0,
    (table) => nounOf(table) === 'order',
    (table) => /(^|_)(shop|store|sale|customer|trade|mall)_order$/.test(nounOf(table)),
  );
  const [orders, second] = candidates;
  if (orders && !second) return { orders, rivals: plausible.filter((table) => table !== orders) };
  const names = (orders ? candidates : tables).map(tableName);
  const list = [...names.slice(0, LISTED_TABLES), ...(names.length > LISTED_TABLES ? ['…'] : [])].join(', ');
  const cause = orders ? 'Several tables could hold the orders' : 'No table is named like one of orders';
  throw new ConfigError(`${cause}. Choose one with --table: ${list}`);
}

function hasStatus({ columns }: ShopTable): boolean {
  return columns.some(({ name }) => [...STATUS_COLUMN, /paid/].some((word) => word.test(snakeCase(name))));
}

/** The columns that name one order. A partitioned table often has no unique index. */
export function findId(orders: ShopTable): ShopColumn[] {
  const key = primaryKey(orders);
  return key.length === 0 && orders.partitioned ? bestNamed(orders.columns, /^id$/, /^order_id$/) : key;
}
