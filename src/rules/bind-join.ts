import type { ReleaseSettings } from '../config/settings';
import { typeLabel, uniqueIndexWithin } from '../database/catalog';
import type { Sql } from '../database/database';
import { FatalFinding } from './finding';
import { resolveColumn } from './resolve-names';
import { canBeId, widestType } from '../database/rule/row-id';
import {
  tableLabel,
  type BoundColumn,
  type BoundTable,
  type JoinPart,
  type Rule,
} from '../database/rule/rule';

interface Sides extends Pick<Rule, 'table' | 'id'> {
  lines: BoundTable;
  subject: string;
}

/** A column of some table. */
interface Place {
  oid: number;
  schema: string;
  name: string;
  column: string;
  label: string;
}

/** Pairs line columns with order columns, and refuses a join that could find another order's lines. */
export async function bindJoin(sql: Sql, sides: Sides, order: ReleaseSettings['order']): Promise<JoinPart[]> {
  const { table, lines, subject } = sides;
  const join =
    typeof order === 'string'
      ? await inferJoin(sql, sides, resolveColumn(lines, subject, order))
      : Object.entries(order).map(([ofLine, ofOrder]) => ({
          line: resolveColumn(lines, subject, ofLine),
          order: resolveColumn(table, subject, ofOrder),
        }));
  for (const part of join) {
    // A tenant column may refer to the tenants on one side only. The columns beside it say whose line it is.
    if (join.length === 1 || part.line.name !== part.order.name) await checkForeignKeys(sql, sides, part);
    checkTypes(sides, part);
  }
  if (namesOneOrder(sides, join)) return join;
  throw new FatalFinding(
    subject,
    `${tableLabel(table)} has no unique index within (${join.map((part) => part.order.name).join(', ')}), so a line could belong to several orders.`,
    `Pair a line column with each column of a unique key, as in ${wholeKeyExample(sides, join)}.`,
  );
}

/** A bare column follows its foreign key, and otherwise holds the id. */
async function inferJoin(sql: Sql, sides: Sides, line: BoundColumn): Promise<JoinPart[]> {
  const { table, id, lines, subject } = sides;
  const pair = (ofLine: string, ofOrder = ofLine): JoinPart => ({
    line: columnOf(lines, ofLine),
    order: columnOf(table, ofOrder),
  });
  if (lines.oid === table.oid) {
    if (id.columns.some(({ name }) => name === line.name)) return id.columns.map(({ name }) => pair(name));
    const primary = table.indexes.find((index) => index.primary)?.columns;
    if (primary?.length === 1 && primary[0] === line.name) return [pair(line.name)];
  }
  const key = lines.foreignKeys.find(
    (each) => each.target.oid === table.oid && each.columns.includes(line.name),
  );
  if (key) {
    const whole = key.columns.map((name, index) => pair(name, key.target.columns[index]));
    const alone = whole.filter((part) => part.line.name === line.name);
    return id.unique && namesOneOrder(sides, alone) ? alone : whole;
  }
  const reached = (await referredTo(sql, lines, line)).find(({ oid }) => oid === table.oid);
  if (reached) return [pair(line.name, reached.column)];

  const order = id.columns.at(-1) as BoundColumn;
  const likelier = likelierColumn(sides, { line, order });
  if (!likelier) return [{ line, order }];
  throw new FatalFinding(
    subject,
    `${describe(lines, line)}, and would be compared with the id, though ${describe(table, order)}.`,
    `Say which column it holds: ${example([{ line, order: likelier }])}, or ${example([{ line, order }])}.`,
  );
}

/** Where the id is of another kind than the line column: the key of the same kind that the lines probably hold. */
function likelierColumn({ table, id }: Sides, { line, order }: JoinPart): BoundColumn | undefined {
  if (id.columns.length > 1 || kindOf(line) === kindOf(order)) return undefined;
  const found = table.columns.find((column) => {
    const index = uniqueIndexWithin(table, [column.name]);
    return index && kindOf(column) === kindOf(line) && (index.primary || column.name === line.name);
  });
  return found && columnOf(table, found.name);
}

/** A line column with a foreign key must lead to the order's column, or to something that it refers to as well. */
async function checkForeignKeys(sql: Sql, sides: Sides, { line, order }: JoinPart): Promise<void> {
  const { table, lines, subject } = sides;
  const ofLine = await referredTo(sql, lines, line);
  const [first] = ofLine;
  if (!first) return;
  const meets = async (column: BoundColumn): Promise<boolean> =>
    [placeOf(table, column.name), ...(await referredTo(sql, table, column))].some((place) =>
      [placeOf(lines, line.name), ...ofLine].some((other) => samePlace(place, other)),
    );
  if (await meets(order)) return;

  let fix = `Name the column of ${tableLabel(lines)} that refers to the order, or join the tables in "from: { sql: … }".`;
  for (const { name } of table.columns) {
    const other = columnOf(table, name);
    if (await meets(other)) fix = `Write ${example([{ line, order: other }])}.`;
  }
  const message = `${tableLabel(lines)}.${line.name} refers to ${first.label}, not to ${tableLabel(table)}.${order.name}.`;
  throw new FatalFinding(subject, message, fix);
}

/** The columns that this one refers to, directly or through others, nearest first. */
async function referredTo(sql: Sql, table: BoundTable, { name }: BoundColumn): Promise<Place[]> {
  const places = [placeOf(table, name)];
  for (const { column, ...owner } of places) {
    const keys =
      owner.oid === table.oid ? table.foreignKeys : await sql.backend.catalog.listForeignKeys(sql, owner);
    for (const { columns, target } of keys) {
      const referred = target.columns[columns.indexOf(column)];
      const place = referred === undefined ? undefined : placeOf(target, referred);
      if (place && !places.some((seen) => samePlace(seen, place))) places.push(place);
    }
  }
  return places.slice(1);
}

/** Text can spell a number or a uuid, but those two never equal each other, nor a date or the like. */
function checkTypes({ table, lines, subject }: Sides, { line, order }: JoinPart): void {
  const kinds = [kindOf(line), kindOf(order)];
  if (kinds[0] === kinds[1] || (kinds.includes('text') && canBeId(line.type) && canBeId(order.type))) return;
  throw new FatalFinding(
    subject,
    `${describe(lines, line)} and ${describe(table, order)}, so they never match.`,
    `Name the order's column that the lines hold, as in "order: { ${line.name}: that_column }".`,
  );
}

function kindOf({ type }: { type: string }): string {
  if (['bigint', 'numeric', 'double precision'].includes(widestType(type))) return 'number';
  return canBeId(type) && type !== 'uuid' ? 'text' : type;
}

function namesOneOrder({ table, id }: Sides, join: JoinPart[]): boolean {
  const names = join.map(({ order }) => order.name);
  return (
    id.columns.every(({ name }) => names.includes(name)) || uniqueIndexWithin(table, names) !== undefined
  );
}

function wholeKeyExample({ id }: Sides, join: JoinPart[]): string {
  return example(
    id.columns.map((order) => join.find((part) => part.order.name === order.name) ?? { line: order, order }),
  );
}

function example(join: JoinPart[]): string {
  return `"order: { ${join.map(({ line, order }) => `${line.name}: ${order.name}`).join(', ')} }"`;
}

function describe(table: BoundTable, column: BoundColumn): string {
  return `${tableLabel(table)}.${column.name} is ${typeLabel(column)}`;
}

function columnOf(table: BoundTable, name: string): BoundColumn {
  return resolveColumn(table, '', table.dialect.identifier(name));
}

function placeOf(table: Pick<BoundTable, 'oid' | 'schema' | 'name'>, column: string): Place {
  const { oid, schema, name } = table;
  return { oid, schema, name, column, label: `${tableLabel(table)}.${column}` };
}

function samePlace(a: Place, b: Place): boolean {
  return a.oid === b.oid && a.column === b.column;
}
