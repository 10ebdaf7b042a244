import fc from 'fast-check';
import { parseEnvFile } from '../../src/config/env-file';

fc.configureGlobal({ seed: 1, numRuns: 500 });

const textOf = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 12 });
const PLAIN = [...'aZ09_-./:@%=?&+,;*é密'];
const AWKWARD = [...PLAIN, ...' #\\{}$\n'];
const escape = (value) => value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');

/** A value, and one of the ways to write it. */
const written = fc.oneof(
  fc
    .tuple(textOf(PLAIN), textOf([...PLAIN, '#']))
    .map(([head, tail]) => [`x${head}${tail}`, `x${head}${tail}`]),
  textOf([...AWKWARD, '"']).map((value) => [value, `'${value}'`]),
  textOf([...AWKWARD.filter((each) => each !== '$'), '"', "'"]).map((value) => [value, `"${escape(value)}"`]),
);
const layout = fc.record({
  above: fc.constantFrom('', '\n', "# it's a comment\n"),
  before: fc.constantFrom('', '  ', 'export '),
  equals: fc.constantFrom('=', ' = '),
  after: fc.constantFrom('', '  ', ' # a "comment"'),
});

test('every value reads back, however it is quoted and however the file was saved', () => {
  const saving = fc.tuple(fc.constantFrom('', '\ufeff'), fc.constantFrom('\n', '\r\n', '\r'));
  fc.assert(
    fc.property(fc.array(fc.tuple(written, layout)), saving, (entries, [mark, ending]) => {
      const lines = entries.map(
        ([[, text], { above, before, equals, after }], index) =>
          `${above}${before}NAME_${index}${equals}${text}${after}`,
      );
      const read = parseEnvFile(mark + lines.join('\n').replaceAll('\n', ending), '.env', {});
      expect([...read].map(([name, { value, problem }]) => [name, value, problem])).toEqual(
        entries.map(([[value]], index) => [`NAME_${index}`, value, undefined]),
      );
    }),
  );
});

test("another program's line never changes a value of ours, and no text makes the reader throw", () => {
  fc.assert(
    fc.property(written, textOf([...AWKWARD, ...'"\'`[']), ([value, text], noise) => {
      const { value: read, problem } = parseEnvFile(`OURS=${text}\n${noise}`, '.env', {}).get('OURS');
      if (problem) expect(problem).toMatch(/^\.env:\d+: /);
      else expect(read).toBe(value);
    }),
  );
});
