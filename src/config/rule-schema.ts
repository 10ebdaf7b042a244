import { z } from 'zod';
import { callKeys, withCall } from './call-schema';
import { duration, eventType, readWith, time } from './fields';
import { latePayment } from './late-payment-schema';
import type { DueSettings, ReleaseSettings, RuleSettings } from './settings';
import { endpoint, explainIssue, listOf, oneOf, section, text } from './settings-fields';
import { readClause, readSql, readStatement } from './sql-text';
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
  return z.unknown().transform((value, context): z.output<Text> | z.output<Other> => {
    const form = typeof value === 'object' && value !== null ? other : asText;
    const result = form.safeParse(value, { error: explainIssue });
    if (result.success) return result.data;
    context.issues.push(...(result.error.issues as z.core.$ZodRawIssue[]));
    return z.NEVER;
  });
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
    sql: expression('SELECT minutes FROM settings'),
    unit: oneOf('ms', 's', 'm', 'h', 'd').optional(),
  }),
);

const due = z.preprocess(
  (value) => (typeof value === 'string' ? new Map([['column', value]]) : value),
  section({
    column: text.optional(),
    sql: expression('coalesce(extended_until, expires_at)').optional(),
    after: offset.optional(),
    before: offset.optional(),
    zone: text.optional(),
    unit: oneOf('s', 'ms').optional(),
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
  from: textOr(text, section({ sql: expression('SELECT order_id, sku, qty FROM order_lines') })),
  order: textOr(
    text,
    z
      .map(text, text, ORDER_FORM)
      .min(1, ORDER_FORM)
      .transform((pairs) => Object.fromEntries(pairs)),
  ),
  where: when.optional(),
  quantity,
  to: text,
  match: z.map(text, text, MATCH_FORM).min(1, MATCH_FORM),
  stockWhere: when.optional(),
  subtract: text.optional(),
  belowZero: oneOf('note', 'zero', 'fail').optional(),
  add: text.optional(),
  set: set.optional(),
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
    table: text,
    id: id.default('id'),
    due,
    when: when.optional(),
    set: set.optional(),
    release: listOf(release).default([]),
    then: listOf(sql('UPDATE coupons SET used = false').transform(readWith(readStatement))).default([]),
    event: eventType.optional(),
    since: time.optional(),
    confirm: section(endpoint).optional(),
    done: when.optional(),
    ...callKeys,
    latePayment: latePayment.optional(),
  },
  {
    due: ['column', 'sql', 'after', 'before', 'zone', 'unit'],
    release: ['from', 'order', 'quantity', 'to', 'match', 'stockWhere', 'subtract', 'belowZero', 'add'],
    latePayment: ['within'],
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
  .transform(withCall);
