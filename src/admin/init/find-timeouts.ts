import { isNotDeleted } from './flags';
import { joinSql, type Link, linkTo, pairKey } from './links';
import { bestNamed, meaningOf, nounOf, settingName, snakeCase, tableName } from './names';
import type { Shop } from './shop';
import { isNumber, primaryKey, type ShopColumn, type ShopTable } from './shop-schema';

const SETTINGS_TABLE = /(setting|config|configuration|option|param|parameter|preference|system|property)$/;
const OWNER = /(merchant|seller|vendor|tenant|shop|store|channel|site|company)$/;
const ABOUT_PAYING = /order|pay|unpaid|checkout|hold|reserv|订单|支付|付款/;
const TIME_LIMIT =
  /time_?out|over_?time|expir|(^|_)ttl|window|grace|time_limit|auto_(cancel|close)|(cancel|close)_(after|time|delay)|(^|_)(minutes|mins?|hours|seconds)$|超时|自动(取消|关闭)/;
const OTHER_LIMIT =
  /confirm|finish|complete|comment|review|session|token|login|password|ship|deliver|receiv|refund|return|payout|cart|delete|remind|api|http|connect|request|enable|count|amount|status|state|type|flag|expired|^is_|_(at|id)$|收货|发货|评价|好评|售后|退/;
/** Timeouts of special sales, which come after the ordinary one. */
const SPECIAL = /flash|seckill|group|bargain|activity|presale|秒杀|拼团|砍价|活动|预售/;
const MAX_SETTINGS = 2000;

/** A stored number that may be the time allowed for paying. */
export interface Timeout {
  /** Where it is, for the user. */
  label: string;
  sql: string;
  /** Its name and its comment, which may give the unit. */
  words: string;
  isInterval: boolean;
  /** What the rows hold now. */
  values: (string | null)[];
  /** Several rows have one, and nothing says which is an order's. */
  isAmbiguous: boolean;
}

/** The likeliest first: the order's own, then its merchant's, then the shop's. */
export async function findTimeouts(shop: Shop): Promise<Timeout[]> {
  const { tables, orders } = shop;
  const [linked, general]: [Timeout[], Timeout[]] = [[], []];
  for (const table of [orders, ...tables.filter((other) => other !== orders)]) {
    const isSettings = SETTINGS_TABLE.test(nounOf(table));
    const columns = table.columns.filter(
      (column) =>
        (isNumber(column) || column.kind === 'interval') && isTimeout(table, column.name, column.comment),
    );
    if (columns.length === 0 && !isSettings) continue;
    const link =
      table === orders ? undefined : (linkTo(orders, table) ?? ownerLink(orders, table, isSettings));
    if (table !== orders && !link && !isSettings) continue;
    const found = [
      ...(await inColumns(shop, table, columns, link)),
      ...(isSettings ? await inRows(shop, table, link) : []),
    ];
    (table === orders || link ? linked : general).push(...found);
  }
  const isSpecial = ({ words }: Timeout) => Number(SPECIAL.test(words));
  return [...linked, ...general].sort((a, b) => isSpecial(a) - isSpecial(b));
}

function isTimeout(table: ShopTable, name: string, comment?: string | null): boolean {
  const words = [snakeCase(name.replace(/[./:]/g, '_')), snakeCase(comment ?? '')];
  const isAboutPaying = [...words, nounOf(table)].some((text) => ABOUT_PAYING.test(text));
  const isBare = OWNER.test(nounOf(table)) && /^time_?out/.test(words[0] ?? '');
  const isLimit = (text: string) =>
    TIME_LIMIT.test(text) || (SETTINGS_TABLE.test(nounOf(table)) && /unpaid/.test(text));
  return (isAboutPaying || isBare) && words.some(isLimit) && !words.some((text) => OTHER_LIMIT.test(text));
}

/** Settings that have a row for each merchant, as orders do. */
function ownerLink(orders: ShopTable, table: ShopTable, isSettings: boolean): Link | undefined {
  const owners = table.columns.filter((column) => {
    const { noun, by } = meaningOf(table, column);
    return by !== undefined && OWNER.test(noun);
  });
  const link = pairKey(orders, table, owners);
  return isSettings && link.pairs.length > 0 ? link : undefined;
}

async function inColumns({ sampler, orders }: Shop, table: ShopTable, columns: ShopColumn[], link?: Link) {
  const rows = columns.length > 0 ? await sampler.latest(table, columns) : [];
  return columns.flatMap((column, i): Timeout[] => {
    const values = rows.map((row) => row[i] ?? null);
    // So large a number is a time since 1970.
    if (values.some((value) => Number(value) >= 1e9)) return [];
    if (table === orders && /_time$/.test(snakeCase(column.name)) && !values.some(Number)) return [];
    return [
      {
        label: `${tableName(table)}.${settingName(column.name)}`,
        sql: table === orders ? column.sql : selectSql(`s.${column.sql}`, table, link, []),
        words: `${snakeCase(column.name)} ${column.comment ?? ''}`,
        isInterval: column.kind === 'interval',
        values,
        isAmbiguous: table !== orders && !link && rows.length > 1,
      },
    ];
  });
}

/** A table of names and values. It may hold secrets, so only the values of likely names are read. */
async function inRows({ sampler }: Shop, table: ShopTable, link?: Link): Promise<Timeout[]> {
  const texts = table.columns.filter(({ kind }) => kind === 'text');
  const [name] = bestNamed(texts, /(^|_)key(_name)?$/, /^(path|code)$/, /(^|_)name$/);
  const [value] = bestNamed(table.columns, /(^|_)val(ue)?$/);
  if (!name || !value) return [];
  const notes = bestNamed(texts, /(^|_)(remark|description|desc|comment|info|title|label|name)$/).filter(
    (column) => column !== name,
  );
  const rows = await sampler.latest(table, [name, ...notes], MAX_SETTINGS);
  const likely = new Map(rows.map(([key, ...note]) => [key ?? '', note.join(' ')]));
  const timeouts: Timeout[] = [];
  for (const [key, note] of likely) {
    if (!isTimeout(table, key, note)) continue;
    const values = ((await sampler.find(table, [name], [[key]], [value])) ?? []).map(
      ([, text]) => text ?? null,
    );
    if (!values.every((text) => /^"?\d{1,9}(\.\d+)?"?$/.test(text ?? ''))) continue;
    const number = isNumber(value) ? `s.${value.sql}` : value.spelling.asNumber(`s.${value.sql}`);
    timeouts.push({
      label: `${name.spelling.constant(key)} in ${tableName(table)}`,
      sql: selectSql(number, table, link, [`s.${name.sql} = ${name.spelling.constant(key)}`]),
      words: `${snakeCase(key.replace(/[./:]/g, '_'))} ${note}`,
      isInterval: false,
      values,
      isAmbiguous: !link && values.length > 1,
    });
  }
  return timeouts;
}

function selectSql(value: string, table: ShopTable, link: Link | undefined, conditions: string[]): string {
  // A deleted merchant's orders should still close.
  const live = SETTINGS_TABLE.test(nounOf(table)) ? isNotDeleted(table) : [];
  const all = [...(link ? [joinSql(link, link.from.nameSql, 's')] : []), ...conditions, ...live];
  const select = `SELECT ${value} FROM ${table.sql} s`;
  if (link || conditions.length > 0) return `${select}\nWHERE ${all.join(' AND ')}`;
  // A second row, added later, must not make the query fail.
  const key = primaryKey(table).map(({ sql }) => `s.${sql}`);
  const where = all.length > 0 ? ` WHERE ${all.join(' AND ')}` : '';
  return `${select}${where}${key.length > 0 ? ` ORDER BY ${key.join(', ')}` : ''} LIMIT 1`;
}
