import { z } from 'zod';
import { brake } from './brake-schema';
import { callKeys, withCall } from './call-schema';
import { duration, eventType, readWith, time } from './fields';
import { latePayment } from './late-payment-schema';
import type { DueSettings, ReleaseSettings, RuleSettings } from './settings';
import { endpoint, explainIssue, listOf, mapOf, oneOf, orJust, section, text } from './settings-fields';
import { readClause, readSql, readStatement } from './sql-text';
import { writtenAs } from './written-form';
import { USE_A_BLOCK } from './yaml-pitfalls';

function sql(example: string) {
  const hint = `YAML takes ": " in SQL for the end of a key. ${USE_A_BLOCK}`;
  return z.string({
    error: ({ input }) => {
      if (input instanceof Map) return `Must be SQL text, such as ${example}. ${hint}`;
      return Array.isArray(input) ? `Must be one piece of SQL, such as ${example}, not a list.` : undefined;
    },
  });
}

const when = sql('status = 0').transform(readWith((typed) => readClause('where', typed)));

const set = sql('status = 4, version = version + 1').transform(readWith((typed) => readClause('set', typed)));

const expression = (example: string) => sql(example).transform(readWith(readSql));

/** A union would report the problems of both forms, and not only of the one that was written. */
function textOr<Text extends z.ZodType, Other extends z.ZodType>(asText: Text, other: Other) {
  const either = z.unknown().transform((value, context): z.output<Text> | z.output<Other> => {
    const form = typeof value === 'object' && value !== null ? other : asText;
    const result = form.safeParse(value, { error: explainIssue });
    if (result.success) return result.data;
    context.issues.push(...(result.error.issues as z.core.$ZodRawIssue[]));
    return z.NEVER;
  });
  return writtenAs(either, z.union([asText, other]));
}

const id = textOr(
  text,
  z
    .array(text, 'Must be a column, or a list of columns such as [tenant_id, id].')
    .min(1, 'Is empty. Name a column.'),
);

const offset = textOr(
  duration,
  section({
    sql: expression('SELECT minutes FROM settings').describe(
      'SQL over the row that gives an interval, or a number of "unit". With NULL, zero or less, the row is never due.',
    ),
    unit: oneOf('ms', 's', 'm', 'h', 'd').optional().describe('What the number counts.'),
  }),
);

const due = orJust(
  'column',
  section({
    column: text.optional().describe('The column that holds a time.'),
    sql: expression('coalesce(extended_until, expires_at)')
      .optional()
      .describe('SQL over the row that gives a time, in place of "column".'),
    after: offset
      .optional()
      .describe('How long after that time the row is due: a duration such as 30m, or { sql }.'),
    before: offset
      .optional()
      .describe('How long before that time the row is due: a duration such as 5m, or { sql }.'),
    zone: text
      .optional()
      .describe('The zone of a time that has none, such as Asia/Shanghai or +08:00. Prisma writes UTC.'),
    unit: oneOf('s', 'ms').optional().describe('For a time stored as a number: what it counts since 1970.'),
  })
    .refine(({ column, sql }) => column !== undefined || sql !== undefined, {
      path: ['column'],
      error: 'Is required. Add it, or "sql" for an expression.',
    })
    .refine(
      ({ column, sql }) => column === undefined || sql === undefined,
      'Has both "column" and "sql". Keep one.',
    )
    .refine(
      ({ after, before }) => after === undefined || before === undefined,
      'Has both "after" and "before". Keep one.',
    )
    .transform(({ after = 0, before = 0, ...rest }): DueSettings => {
      if (typeof after !== 'number')
        return { ...rest, offsetMs: 0, offset: { direction: 'after', ...after } };
      if (typeof before !== 'number')
        return { ...rest, offsetMs: 0, offset: { direction: 'before', ...before } };
      return { ...rest, offsetMs: after - before };
    }),
);

const quantity = text
  .transform((typed) => (/^[+-]?[\d.]+$/.test(typed) ? Number(typed) : typed))
  .refine(
    (value) => typeof value === 'string' || (Number.isSafeInteger(value) && value > 0),
    'Must be a column, or a whole number above zero.',
  );

const MATCH_FORM = 'Must pair each stock column with a line column, as in { sku: sku_code }.';

const ORDER_FORM = 'Must be a line column, or pair each with an order column, as in { order_no: number }.';

const release = section({
  from: textOr(
    text,
    section({
      sql: expression('SELECT order_id, sku, qty FROM order_lines').describe('A query that gives the lines.'),
    }),
  ).describe("The table or view of the order's lines, or { sql }."),
  order: textOr(
    text,
    mapOf(text, text, ORDER_FORM)
      .min(1, ORDER_FORM)
      .transform((pairs) => Object.fromEntries(pairs)),
  ).describe("The line's column that names its order, or pairs of a line column and an order column."),
  where: when.optional().describe('SQL over the line. Only lines that meet it are released.'),
  quantity: quantity.describe("The line's column that counts its units, or a whole number."),
  to: text.describe('The table of stock.'),
  match: mapOf(text, text, MATCH_FORM)
    .min(1, MATCH_FORM)
    .describe('Pairs of a stock column and a line column, as in { sku: sku_code }.'),
  stockWhere: when.optional().describe('SQL over the stock row. A line with no such row releases nothing.'),
  subtract: text.optional().describe('The stock column that counts reserved units.'),
  belowZero: oneOf('note', 'zero', 'fail')
    .optional()
    .describe(
      'What to do where "subtract" would go below zero: note it and go on (the default), stop at zero, or fail the row.',
    ),
  add: text.optional().describe('The stock column that counts available units.'),
  set: set.optional().describe('Further SQL assignments on the stock row, such as version = version + 1.'),
})
  .refine(
    ({ subtract, add }) => subtract !== undefined || add !== undefined,
    'Changes no counter. Add "subtract" (a count of held units), "add" (a count of available units) or both.',
  )
  .refine(({ subtract, add }) => subtract === undefined || subtract !== add, {
    path: ['add'],
    error: 'Is the same column as "subtract", so the two would cancel out. Keep one, or name two columns.',
  })
  .refine(({ subtract, belowZero }) => subtract !== undefined || belowZero === undefined, {
    path: ['belowZero'],
    error: 'Applies to "subtract", which this release does not have. Remove it.',
  })
  .transform(({ match, ...rest }): ReleaseSettings => ({ ...rest, match: Object.fromEntries(match) }));

export const rule: z.ZodType<Omit<RuleSettings, 'name'>> = section(
  {
    table: text.describe('The table to watch, as name or schema.name.'),
    id: id
      .default('id')
      .describe('The column that identifies a row, or several with a unique index over them.'),
    due: due.describe("The column that holds each row's deadline, or how to compute it."),
    when: when.optional().describe('SQL over the row. The rule fires only while it is true.'),
    set: set.optional().describe('SQL assignments that close the row. They must make "when" false.'),
    release: listOf(release).default([]).describe('Stock to give back in the same transaction.'),
    then: listOf(sql('UPDATE coupons SET used = false').transform(readWith(readStatement)))
      .default([])
      .describe('Further statements in the same transaction. $ids stands for the keys just changed.'),
    event: eventType.optional().describe('The type of the event to raise, such as order.closed.'),
    since: time
      .optional()
      .describe('Rows that fell due before this time are left alone. Write it as 2026-12-01T00:00:00Z.'),
    confirm: section(endpoint).optional().describe('An endpoint that is asked whether the row may close.'),
    done: when.optional().describe('SQL over the row: what it looks like once "call" has closed it.'),
    ...callKeys,
    latePayment: latePayment.optional().describe('Reports a row that is paid after this rule closed it.'),
    brake: brake.optional(),
  },
  {
    due: ['column', 'sql', 'after', 'before', 'zone', 'unit'],
    release: ['from', 'order', 'quantity', 'to', 'match', 'stockWhere', 'subtract', 'belowZero', 'add'],
    latePayment: ['within'],
    brake: ['over', 'per'],
    call: ['url', 'method', 'headers', 'json', 'form', 'secret'],
  },
)
  .refine(({ when, set }) => set === undefined || when !== undefined, {
    path: ['when'],
    error: 'Is required with "set", or every row would be changed. Add the condition that "set" makes false.',
  })
  .refine(
    ({ set, call, handler, release }) => (set ?? call ?? handler) !== undefined || release.length === 0,
    {
      path: ['release'],
      error:
        'Needs "set": only a change to the row shows that its stock was released. Add "set", or remove "release".',
    },
  )
  .transform(withCall)
  .meta({ dependencies: { set: ['when'], call: ['when', 'done'] } });
