import fc from 'fast-check';
import { readClause, readSql, replaceParameters } from '../../src/config/sql-text';
import { plainPart } from '../../src/rules/plain-part';
import { useEnvironment } from '../support';

fc.configureGlobal({ seed: 1, numRuns: 300 });
const env = useEnvironment();

/** Text that would mean something outside a string. */
const inside = fc
  .array(
    fc.constantFrom(
      ';',
      '(',
      ')',
      '--',
      '/*',
      '*/',
      '$1',
      '$ids',
      "'",
      '"',
      '`',
      ' AND a = 1 ',
      ' OR ',
      '\n',
      '#',
      '“',
      '\\',
    ),
    {
      maxLength: 5,
    },
  )
  .map((parts) => parts.join(''));
const string = fc.oneof(
  inside.map((text) => `'${text.replaceAll("'", "''")}'`),
  inside.map((text) => `E'${text.replace(/['\\]/g, '\\$&')}'`),
  inside.map((text) => `$q$${text}$q$`),
);
const gap = fc.constantFrom(' ', '\n', ' /* AND; ( */ ', " -- it's; AND (\n");
const column = fc.constantFrom('a', 'b', 't.a', '"c d"');
const number = fc.integer({ min: 0, max: 2 });

const { condition } = fc.letrec((tie) => ({
  term: fc.oneof(
    fc.tuple(column, fc.constantFrom('=', '<>', '<', '>='), number).map((parts) => parts.join(' ')),
    column.map((name) => `${name} IS NULL`),
    fc.tuple(column, number).map(([name, value]) => `${name} NOT IN (${value}, 7)`),
    fc.tuple(column, column).map(([name, other]) => `${name} BETWEEN 0 AND ${other}`),
    string.map((text) => `note <> ${text}`),
  ),
  condition: fc.oneof(
    { maxDepth: 4 },
    tie('term'),
    fc
      .tuple(tie('condition'), gap, fc.constantFrom('AND', 'and', 'AND', 'OR'), gap, tie('condition'))
      .map((parts) => parts.join('')),
    fc.tuple(fc.constantFrom('', 'NOT '), tie('condition')).map(([not, inner]) => `${not}(${inner})`),
    tie('condition').map((inner) => `CASE WHEN ${inner} THEN false ELSE true END`),
    tie('condition').map((inner) => `NOT EXISTS (SELECT WHERE ${inner})`),
  ),
}));

describe('with Postgres as the judge', () => {
  let client;
  const matching = async (where) =>
    (await client.query(`SELECT id FROM t WHERE (${where}\n) ORDER BY id`)).rows;

  beforeAll(async () => {
    client = await env.connect();
    await client.query(`
      CREATE TABLE t AS WITH v (n) AS (VALUES (0), (1), (2), (NULL))
      SELECT row_number() OVER () AS id, a.n AS a, b.n AS b, c.n AS "c d", '' AS note FROM v a, v b, v c`);
  });

  test('a condition means the same once it has been read, with or without WHERE and a semicolon', () =>
    fc.assert(
      fc.asyncProperty(
        condition,
        fc.constantFrom('', 'WHERE '),
        fc.constantFrom('', ';', ' -- end'),
        async (sql, before, after) => {
          expect(await matching(readClause('where', before + sql + after))).toEqual(await matching(sql));
        },
      ),
    ));

  test('the plain part of a condition holds for every row that the condition does', async () => {
    let found = 0;
    await fc.assert(
      fc.asyncProperty(condition, async (sql) => {
        const plain = plainPart(readSql(sql));
        if (plain === '') return;
        found++;
        expect(await matching(plain)).toEqual(expect.arrayContaining(await matching(sql)));
      }),
    );
    expect(found).toBeGreaterThan(30);
  });
});

test('a fragment cannot end its statement or its parentheses', () => {
  fc.assert(
    fc.property(
      condition,
      fc.constantFrom('; DELETE FROM t WHERE', ') OR (', ') OR'),
      condition,
      (first, breakOut, second) => {
        expect(() => readSql(`${first} ${breakOut} ${second}`)).toThrow(/several statements|do not pair up/);
      },
    ),
  );
});

test('only parameters outside strings and comments are replaced', () => {
  fc.assert(
    fc.property(condition, condition, (first, second) => {
      const around = (parameter) => `${first} AND id IN (${parameter}) AND ${second}`;
      expect(replaceParameters(around('$ids'), () => '7')).toBe(around('7'));
    }),
  );
});
