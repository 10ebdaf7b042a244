import type { Sql } from '../../database';
import type { BoundTable } from '../../rule/rule';
import type { ColumnDetails } from '../catalog';
import { literal } from '../sql-text';
import { isNumber } from '../types';

export function detailsOf(table: BoundTable, column: string): ColumnDetails | undefined {
  return table.columns.find(({ name }) => name === column) as ColumnDetails | undefined;
}

export function readDefault(_: Sql, table: BoundTable, name: string): Promise<string> {
  const column = detailsOf(table, name);
  if (!column?.default) return Promise.resolve('');
  return Promise.resolve(isNumber(column) ? column.default : literal(column.default));
}

export async function mayRead(tx: Sql, table: BoundTable, column: string): Promise<boolean> {
  // The catalog lists a column on which the user has any grant, and not only SELECT.
  const found = await tx.rows(
    `SELECT 1 FROM information_schema.columns
     WHERE table_schema = $1 AND table_name = $2 AND column_name = $3 AND FIND_IN_SET('select', privileges)`,
    table.schema,
    table.name,
    column,
  );
  return found.length > 0;
}
