import { escapeIdentifier, escapeLiteral } from 'pg';

export { escapeIdentifier as identifier, escapeLiteral as literal };

/**
 * The value to bind for an array parameter. Prisma would inspect and copy every element of a JavaScript
 * array, which costs more than the query on a full batch.
 */
export function arrayValue(values: readonly (string | number | null | undefined)[]): string {
  const json = JSON.stringify(values);
  // Without escapes, JSON spells the elements as Postgres does.
  if (!json.includes('\\')) return `{${json.slice(1, -1)}}`;
  const elements = values.map((value) => {
    if (typeof value === 'string') return `"${value.replace(/["\\]/g, '\\$&')}"`;
    return value ?? 'NULL';
  });
  return `{${elements.join(',')}}`;
}

/** Instants cross between Postgres and Node as milliseconds since 1970, which no session zone can shift. */
export function epochMs(instantSql: string): string {
  return `(extract(epoch FROM ${instantSql}) * 1000)::float8`;
}

export function fromEpochMs(msSql: string): string {
  return `to_timestamp(${msSql} / 1000.0)`;
}

/** An interval with no days in it, so that a day is 24 hours in every zone. */
export function intervalMs(msSql: string | number): string {
  return `(interval '1 millisecond' * (${msSql}))`;
}
