import type { ReleaseSettings } from '../config/settings';
import { typeLabel, uniqueIndexWithin, type Column } from '../database/catalog';
import { bindJoin } from './bind-join';
import { columnsOfQuery, type Binding } from './binding';
import { FatalFinding } from './finding';
import { resolveColumn, resolveTable } from './resolve-names';
import { widestType, type RowId } from '../database/rule/row-id';
import {
  tableLabel,
  type BoundColumn,
  type BoundTable,
  type KeyPart,
  type Release,
} from '../database/rule/rule';

export const NUMBER_TYPES = ['smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision'];

export async function bindRelease(
  binding: Binding,
  id: RowId,
  subject: string,
  settings: ReleaseSettings,
): Promise<Release> {
  const { lines, from } = await bindLines(binding, `${subject}.from`, settings.from);
  const stock = await resolveTable(binding.db, `${subject}.to`, settings.to);
  const { catalog, dialect } = binding.db.backend;
  const orders = { table: binding.table, id };
  const { where, stockWhere, belowZero = 'note', set } = settings;
  const quantity =
    typeof settings.quantity === 'number'
      ? { sql: String(settings.quantity), scale: 0 }
      : counter(lines, `${subject}.quantity`, settings.quantity);
  const [subtract, add] = (['subtract', 'add'] as const).map((key) =>
    settings[key] === undefined ? undefined : counter(stock, `${subject}.${key}`, settings[key]),
  );
  return {
    lines,
    from,
    orders,
    join: await bindJoin(binding.db, { ...orders, lines, subject: `${subject}.order` }, settings.order),
    where: where && `(${where})`,
    quantity: quantity.sql,
    stock,
    key: bindKey(lines, stock, `${subject}.match`, settings.match),
    stockWhere: stockWhere && catalog.overStockRow(stock, stockWhere),
    subtract: subtract && dialect.identifier(subtract.name),
    belowZero,
    add: add && dialect.identifier(add.name),
    scale: narrowerScale(quantity.scale, [subtract, add]),
    set,
  };
}

async function bindLines(
  binding: Binding,
  subject: string,
  from: ReleaseSettings['from'],
): Promise<Pick<Release, 'lines' | 'from'>> {
  if (typeof from === 'string') {
    const lines = await resolveTable(binding.db, subject, from, { views: true });
    return { lines, from: lines.sql };
  }
  const lines: BoundTable = {
    oid: 0,
    schema: '',
    name: 'the query',
    sql: 'line',
    dialect: binding.table.dialect,
    visible: false,
    derived: true,
    partitioned: false,
    partitionKey: [],
    inherited: false,
    rewritten: false,
    columns: await columnsOfQuery(binding, `${subject}.sql`, from.sql),
    indexes: [],
    foreignKeys: [],
  };
  return { lines, from: `(${from.sql}) ${lines.sql}` };
}

function counter(table: BoundTable, subject: string, typed: string): BoundColumn {
  const column = resolveColumn(table, subject, typed);
  if (NUMBER_TYPES.includes(column.type)) return column;
  throw new FatalFinding(
    subject,
    `${tableLabel(table)}.${column.name} is ${typeLabel(column)}.`,
    'Name a column that holds a number.',
  );
}

function narrowerScale(ofQuantity: number | null, counters: (Column | undefined)[]): number | undefined {
  const scale = Math.min(...counters.map((column) => column?.scale ?? Infinity));
  return scale < (ofQuantity ?? Infinity) ? scale : undefined;
}

function bindKey(
  lines: BoundTable,
  stock: BoundTable,
  subject: string,
  match: Record<string, string>,
): KeyPart[] {
  const pairs = Object.entries(match).map(([stockName, lineName]) => ({
    ofStock: resolveColumn(stock, subject, stockName),
    ofLine: resolveColumn(lines, subject, lineName),
  }));
  // The index's order, not the file's, so that all rules and the shop's own code lock these rows alike.
  const indexed =
    uniqueIndexWithin(
      stock,
      pairs.map(({ ofStock }) => ofStock.name),
    )?.columns ?? [];
  const rank = (name: string): number => (indexed.includes(name) ? indexed.indexOf(name) : indexed.length);
  pairs.sort((a, b) => rank(a.ofStock.name) - rank(b.ofStock.name));
  return pairs.map(({ ofStock, ofLine }, position) => ({
    name: ofStock.name,
    stockColumn: stock.dialect.identifier(ofStock.name),
    lineColumn: ofLine.sql,
    type: widestType(ofStock.type),
    equals: ofStock.equals,
    // The first part is always compared with "=", which an index can serve.
    nullMatches: position > 0 && ofStock.nullable && ofLine.nullable,
  }));
}
