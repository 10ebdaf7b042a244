import { quote } from '../../config/error';
import type { Column } from '../../database/catalog';
import type { StockSample } from '../../database/checks';
import type { Dialect } from '../../database/dialect';
import { tableLabel, type Release } from '../../database/rule/rule';
import { columnsIn } from './column-names';

/** What is wrong, and the fix. */
export type Doubt = [message: string, fix: string];

const DELETED =
  /^(is_?)?(soft_?)?(deleted?|del|removed|discarded|voided|cancell?ed)(_?(at|on|time|date|flag|status))?$/i;
const PARENT = /^parent/i;

/** What the lines of open orders, and their stock rows, show about a release. */
export function doubtsAbout(release: Release, samples: StockSample[], dialect: Dialect): Doubt[] {
  const checks = [missingStock, severalStockRows, belowZero, unlimited, fractions, deletedLines, childLines];
  return checks.map((check) => check(release, samples, dialect)).filter((doubt) => doubt !== undefined);
}

/** With `stockWhere`, a line without a stock row is expected, but not that every line is one. */
function missingStock(release: Release, samples: StockSample[]): Doubt | undefined {
  const missing = samples.filter(({ existing }) => existing === 0);
  if (!missing[0] || (release.stockWhere && missing.length < samples.length)) return undefined;
  return [
    `${missing.length} of the ${samples.length} items on recent open orders have no row in ${tableLabel(release.stock)}, such as ${itemOf(release, missing[0])}. They would release nothing.`,
    'Check "match" and "to". Leave out lines that reserve no stock with "where".',
  ];
}

function severalStockRows(release: Release, samples: StockSample[]): Doubt | undefined {
  const sample = samples.find(({ matching }) => matching > 1);
  return (
    sample && [
      `"match" finds ${sample.matching} rows of ${tableLabel(release.stock)} for ${itemOf(release, sample)}, so that order would fail.`,
      'Add the rest of the key to "match", or leave out the other rows with "stockWhere".',
    ]
  );
}

function belowZero(release: Release, samples: StockSample[]): Doubt | undefined {
  const sample = samples.find(({ short, matching }) => short !== null && matching === 1);
  if (!sample || release.belowZero === 'zero') return undefined;
  return [
    `${tableLabel(release.stock)}.${release.subtract ?? ''} would go below zero: it is ${sample.short ?? ''} for ${itemOf(release, sample)}, and open orders would release ${sample.quantity}.`,
    'Check that these orders raised that count. Leave out untracked stock with "stockWhere", or add "belowZero: zero".',
  ];
}

function unlimited(release: Release, samples: StockSample[]): Doubt | undefined {
  const sample = samples.find(({ negative }) => Number(negative) === -1);
  if (!sample || release.stockWhere) return undefined;
  return [
    `${tableLabel(release.stock)}.${release.add ?? ''} is -1 for ${itemOf(release, sample)}, and the release would add to it.`,
    `If -1 means unlimited, add 'stockWhere: ${release.add ?? ''} <> -1'.`,
  ];
}

function fractions(release: Release, samples: StockSample[]): Doubt | undefined {
  if (release.scale === undefined) return undefined;
  const sample = samples.find(({ fraction }) => fraction !== null);
  const kept = release.scale === 0 ? 'only whole numbers' : `only ${release.scale} decimals`;
  const example = sample ? `, such as ${sample.fraction ?? ''} for ${itemOf(release, sample)},` : '';
  return [
    `the counters of ${tableLabel(release.stock)} keep ${kept}, so a finer quantity${example} would be rounded.`,
    'Give the counters the type of the quantity, or convert it as your checkout does in "from: { sql: … }".',
  ];
}

function deletedLines(
  { lines, orders, where = '' }: Release,
  _: StockSample[],
  dialect: Dialect,
): Doubt | undefined {
  const column = lines.columns.find(({ name }) => DELETED.test(name));
  // A view may leave them out by itself.
  if (!column || lines.derived || lines.oid === orders.table.oid) return undefined;
  if (columnsIn(where, lines).some((name) => DELETED.test(name))) return undefined;
  return [
    `${tableLabel(lines)} has the column ${column.name}, and lines that it marks would be released too.`,
    `Add 'where: ${unmarkedBy(column, dialect)}' to the release.`,
  ];
}

function childLines(release: Release, samples: StockSample[], dialect: Dialect): Doubt | undefined {
  const { lines, where } = release;
  const ownKey = lines.foreignKeys.find(({ target }) => target.oid === lines.oid)?.columns.at(-1);
  const column = lines.columns.find(({ name }) => name === ownKey || PARENT.test(name));
  const sample = samples.find(({ repeatedIn }) => repeatedIn !== null);
  if (!column || !sample || columnsIn(where ?? '', lines).includes(column.name)) return undefined;
  return [
    `${tableLabel(lines)} has the column ${column.name}, and there are several lines for ${itemOf(release, sample, sample.repeatedIn)}. A parent line and its child would both be released.`,
    `Keep only the lines that reserved stock, as with 'where: ${unmarkedBy(column, dialect)}'.`,
  ];
}

function unmarkedBy({ name, type, nullable }: Column, dialect: Dialect): string {
  const column = /^[a-z_][a-z\d_]*$/.test(name) && name !== 'delete' ? name : dialect.identifier(name);
  if (type === 'boolean') return `${column} IS NOT TRUE`;
  if (/int|numeric/.test(type) && !PARENT.test(name))
    return nullable ? `coalesce(${column}, 0) = 0` : `${column} = 0`;
  return nullable ? `${column} IS NULL` : `${column} = ${/int|numeric/.test(type) ? '0' : '…'}`;
}

function itemOf({ key }: Release, sample: StockSample, order = sample.orders[0] ?? null): string {
  const parts = key.map(({ name }, index) => {
    const value = sample.key[index];
    return `${name} ${typeof value === 'string' ? quote(value) : 'NULL'}`;
  });
  return `${parts.join(', ')} on order ${quote(order ?? '')}`;
}
