import fc from 'fast-check';
import { readMessage } from '../../src/broker/message/read-message';
import { contentOf } from '../../src/broker/wake-up';
import { rowId } from '../../src/database/postgres/row-id';
import { useEnvironment } from '../support';

fc.configureGlobal({ seed: 1, numRuns: 200 });
const env = useEnvironment();

const column = (name, type) => ({ name, type, sql: name, equals: '=' });
const key = rowId(
  { sql: 't' },
  [column('tenant', 'text'), column('number', 'bigint'), column('token', 'uuid')],
  true,
);
const format = { paths: [], keysOf: () => [{ columns: ['tenant', 'number', 'token'], accepts: () => true }] };

const tenant = fc
  .string({
    unit: fc.oneof(
      fc.constantFrom(...'"\\,[]{} \n\t\x7f\u2028'),
      fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
    ),
  })
  .filter((text) => !text.includes('\0') && (text === '' || text.trim() !== ''));
const number = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String);
const spellings = [(id) => id, (id) => id.toUpperCase(), (id) => `{${id}}`, (id) => id.replaceAll('-', '')];

test("a key of several columns goes from a publisher to its row, and is spelt as Postgres spells the row's", () =>
  fc.assert(
    fc.asyncProperty(
      tenant,
      number,
      fc.uuid(),
      fc.constantFrom(...spellings),
      async (name, digits, uuid, spell) => {
        const sent = contentOf({ id: [name, digits, spell(uuid)] }).body;
        const id = key.normalize(readMessage(sent, format).id);
        const rows = await env.sql(
          `WITH t (tenant, number, token) AS (VALUES ($1::text, $2::bigint, $3::uuid), ($1 || ' ', $2, $3))
         SELECT ${key.textSql} AS id FROM t WHERE ${key.among('$4')}`,
          [name, digits, uuid, key.list([id])],
        );
        expect(rows).toEqual([{ id }]);
      },
    ),
  ));

test('any text is either no key, or one that Postgres takes and that has one spelling', async () => {
  const part = (valid) => fc.oneof({ arbitrary: valid, weight: 3 }, fc.jsonValue(), fc.bigInt().map(String));
  const typed = fc.oneof(
    fc.string(),
    fc.tuple(part(tenant), part(number), part(fc.uuid())).map((parts) => JSON.stringify(parts)),
  );
  let keys = 0;
  await fc.assert(
    fc.asyncProperty(typed, async (text) => {
      const id = key.normalize(text);
      if (id === undefined) return;
      keys++;
      expect(key.normalize(id)).toBe(id);
      expect(
        await env.sql(`SELECT ${key.textSql} AS id FROM (${key.select('$1')}) t`, [key.list([id])]),
      ).toEqual([{ id }]);
    }),
  );
  expect(keys).toBeGreaterThan(10);
});
