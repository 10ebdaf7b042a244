import { countIndependent } from '../../src/rules/follow-up-order';
import { plainPart } from '../../src/rules/plain-part';

test.each([
  [`status = 0 AND note::int > 0`, 'status = 0'],
  [
    `"paidAt" IS NULL and o.kind NOT IN ('a', 'b and c') AND NOT gift`,
    `"paidAt" IS NULL AND o.kind NOT IN ('a', 'b and c') AND NOT gift`,
  ],
  [`(status = 'x'::state AND (a = 1 OR b = 2)) AND c <> -1`, `status = 'x'::state AND c <> -1`],
  [`status = 0 AND a = 1 OR b = 2`, ''],
  [`(a = 1) OR (b = 2)`, ''],
  [`total BETWEEN low AND high AND open`, 'open'],
  [`CASE WHEN a AND b = 1 AND c THEN true END AND d`, 'd'],
  [`NOT (a = 1 AND b = 2)`, ''],
  [`EXISTS (SELECT FROM p WHERE x AND y = 1 AND z)`, ''],
  [`(SELECT x FROM p WHERE a AND y = 1)`, ''],
  [`(WITH p AS (SELECT 1) SELECT x FROM p WHERE a AND y = 1)`, ''],
  [`note = $$ AND a = 1 AND $$ /* AND b AND */ AND c`, 'c'],
  ['', ''],
])('the plain part of %s', (condition, plain) => {
  expect(plainPart(condition)).toBe(plain);
});

test.each([
  [['UPDATE coupons SET a = 1', 'SELECT FROM shop."Stock"', 'UPDATE coupons SET a = 2'], {}, 1],
  [['SELECT FROM stock_log'], {}, 1],
  [['SELECT restock($1)'], {}, 0],
  [[`DO 'BEGIN UPDATE stock SET a = 1; END'`], {}, 0],
  [['DELETE FROM reservations'], { set: 'reserved = (SELECT count(*) FROM reservations)' }, 0],
])('of %j, with a release of %j, %i can run before it', (statements, release, count) => {
  expect(countIndependent(statements, [{ stock: { name: 'Stock' }, ...release }], new Set(['restock']))).toBe(
    count,
  );
});
