import { Agenda } from '../../src/workers/agenda';

let batches, finish, agenda;

beforeEach(() => {
  jest.useFakeTimers();
  batches = [];
  agenda = new Agenda((ids, more) => {
    batches.push([ids.join(''), more]);
    return new Promise<void>((resolve) => (finish = resolve));
  });
});
afterEach(() => jest.useRealTimers());

const items = (times) =>
  Object.entries(times).map(([id, ms]) => ({ id, atMs: performance.now() + Number(ms) }));

async function finishBatch(thenMs) {
  finish();
  await jest.advanceTimersByTimeAsync(thenMs);
}

test('hands over no row before its time, and those that fell due meanwhile together', async () => {
  agenda.replace(items({ a: 100, b: 120, c: 130, d: 400 }), false);

  await jest.advanceTimersByTimeAsync(99);
  expect(batches).toEqual([]);
  await jest.advanceTimersByTimeAsync(100);
  expect(batches).toEqual([['a', false]]);
  await finishBatch(0);
  expect(batches.at(-1)).toEqual(['bc', false]);
});

test('says that there are more only with the last of a list that was cut short', async () => {
  agenda.replace(items({ a: 0, b: 100 }), true);

  await finishBatch(100);

  expect(batches).toEqual([
    ['a', false],
    ['b', true],
  ]);
});

test('forgets the former list', async () => {
  agenda.replace(items({ a: 50 }), false);
  agenda.replace(items({ b: 100 }), false);

  await jest.advanceTimersByTimeAsync(100);

  expect(batches).toEqual([['b', false]]);
});

test('stops after the batch in hand', async () => {
  agenda.replace(items({ a: 0, b: 100 }), false);
  const stopped = jest.fn();
  agenda.stop().then(stopped);

  await jest.advanceTimersByTimeAsync(200);
  expect(stopped).not.toHaveBeenCalled();
  await finishBatch(200);

  expect(stopped).toHaveBeenCalled();
  expect(batches).toHaveLength(1);
});
