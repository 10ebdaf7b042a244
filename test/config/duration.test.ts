import fc from 'fast-check';
import { formatDuration, MAX_DEADLINE_MS, parseDuration } from '../../src/config/duration';
import { ConfigError } from '../../src/config/error';

const seeded = { seed: 3001, numRuns: 2000 };

test.each([
  ['500ms', 500],
  ['90s', 90_000],
  ['30m', 1_800_000],
  ['30M', 1_800_000],
  [' 30 m ', 1_800_000],
  ['30\u00a0min', 1_800_000],
  ['30 mins.', 1_800_000],
  ['30 Minutes', 1_800_000],
  ['３０ｍ', 1_800_000],
  ['30分钟', 1_800_000],
  ['+30m', 1_800_000],
  ['PT30M', 1_800_000],
  ['1h30m', 5_400_000],
  ['1 hour, and 30 minutes', 5_400_000],
  ['1.5h', 5_400_000],
  ['1.1h', 3_960_000],
  ['.5s', 500],
  ['pt0.25s', 250],
  ['P1DT2H', 93_600_000],
  ['7d', 604_800_000],
  ['P1W', 604_800_000],
  ['0s', 0],
  ['00:30:00', 1_800_000],
  ['0:00:01.5000000', 1500],
  ['48:00:00', 172_800_000],
  ['1.02:00:00', 93_600_000],
  ['1 day, 2:00:00', 93_600_000],
  ['2 days 00:00:01', 172_801_000],
])('%j is %d ms', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each([
  ['30', /no unit/],
  ['0', /no unit/],
  ['1h30', /not a duration/],
  ['', /not a duration/],
  ['P', /not a duration/],
  ['PT', /not a duration/],
  ['30:00', /hours and minutes, or minutes and seconds/],
  ['00:61:00', /not a duration/],
  ['1,5h', /not a duration/],
  ['1,500ms', /not a duration/],
  ['1 500ms', /not a duration/],
  ['1e3s', /unknown unit/],
  ['30 parsecs', /unknown unit/],
  ['1 constructor', /unknown unit/],
  ['-5m', /negative/],
  ['1 month', /months or years/],
  ['P1M', /months or years/],
  ['2y', /months or years/],
  ['1m 2d', /largest first/],
  ['5m5m', /each unit once/],
  ['0.5ms', /whole number/],
  ['999999999999d', /too long/],
  ['1'.repeat(1000) + 's', /too long/],
])('%j is refused', (text, reason) => {
  expect(() => parseDuration(text)).toThrow(reason);
});

test('a refusal shows no control character', () => {
  expect(() => parseDuration('\u001b[2J\u009b\u202e')).toThrow(/^[ -~]+$/);
});

test.each([
  [0, '0s'],
  [1500, '1500ms'],
  [90_000, '90s'],
  [5_400_000, '90m'],
  [129_600_000, '36h'],
  [604_800_000, '7d'],
])('%d ms is written %s', (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

test('any ten calendar years are within the furthest deadline', () => {
  expect(Date.UTC(2038, 0, 1) - Date.UTC(2028, 0, 1)).toBeLessThan(MAX_DEADLINE_MS);
});

test('what is written is read back', () => {
  const unitMs = fc.constantFrom(1, 1000, 60_000, 3_600_000, 86_400_000);
  fc.assert(
    fc.property(fc.nat(1_000_000), unitMs, (count, unit) => {
      expect(parseDuration(formatDuration(count * unit))).toBe(count * unit);
    }),
    seeded,
  );
});

test('spelling, case and spacing do not change a duration', () => {
  const space = fc.constantFrom('', ' ', '  ', '\t');
  const term = (...names) => fc.tuple(fc.nat(999), space, fc.mixedCase(fc.constantFrom(...names)), space);
  const terms = fc.tuple(
    term('d', 'day', 'days'),
    term('h', 'hr', 'hours'),
    term('m', 'min', 'minutes'),
    term('s', 'sec', 'seconds'),
  );
  fc.assert(
    fc.property(terms, (parts) => {
      const [days, hours, minutes, seconds] = parts.map(([count]) => count);
      const ms = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
      expect(parseDuration(parts.flat().join(''))).toBe(ms);
      expect(parseDuration(`P${days}DT${hours}H${minutes}M${seconds}S`)).toBe(ms);
    }),
    seeded,
  );
});

test('any text gives whole milliseconds or a ConfigError', () => {
  const nearMiss = fc.string({ unit: fc.constantFrom(...'0159.,+- dhmswPT'), maxLength: 8 });
  fc.assert(
    fc.property(fc.oneof(nearMiss, fc.string({ unit: 'binary' })), (text) => {
      try {
        const ms = parseDuration(text);
        return Number.isSafeInteger(ms) && ms >= 0;
      } catch (error) {
        return error instanceof ConfigError;
      }
    }),
    { ...seeded, numRuns: 10_000 },
  );
});
