import fc from 'fast-check';
import { arrayValue } from '../../src/database/sql-text';
import { useEnvironment } from '../support';

fc.configureGlobal({ seed: 1 });

const env = useEnvironment();

const text = fc.oneof(
  fc.string({ unit: 'binary' }).map((value) => value.replaceAll('\0', '')),
  fc.string({ unit: fc.constantFrom(...'"\\{},\' \n\ta') }),
  fc.constantFrom('NULL', 'null', ''),
);

test('Postgres reads back any texts and nulls as they were given', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.option(text), { maxLength: 4 }), async (values) => {
      expect(await env.sql('SELECT to_json($1::text[]) AS read', [arrayValue(values)])).toEqual([
        { read: values },
      ]);
    }),
    { numRuns: 500 },
  );
});

test('and numbers, with NULL for one that is missing', async () => {
  const written = arrayValue([1798189200123.456, -1, 1e21, undefined]);

  expect(await env.sql('SELECT $1::float8[] AS read', [written])).toEqual([
    { read: [1798189200123.456, -1, 1e21, null] },
  ]);
});
