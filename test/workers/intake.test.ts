import { takeWakeUps } from '../../src/workers/intake';

const [busy, quiet] = ['busy', 'quiet'].map((name) => ({ name, id: { normalize: (id) => id } }));
const rules = { all: [busy, quiet], defaults: [busy] };

/** Each argument is what one `take` finds, as `rule:id`. */
async function firstBatch(...arrivals) {
  const delivery = (text) => {
    const [rule, orderId] = text.split(':');
    return { body: Buffer.from(JSON.stringify({ orderId, rule })) };
  };
  const from = { take: async () => (arrivals.shift() ?? []).map(delivery) };
  const noticed = [];
  const lookouts = new Map(
    rules.all.map((rule) => [rule, { busy: rule === busy, notice: (ids) => noticed.push(...ids) }]),
  );
  const { visits } = await takeWakeUps(from, rules, lookouts);
  return { ids: visits.map(({ wakeUp }) => wakeUp.id), noticed };
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test("a busy rule's wake-ups gather, and its lookout hears of each", async () => {
  expect(await firstBatch(['busy:1'], ['busy:2', 'busy:3'])).toEqual({
    ids: ['1', '2', '3'],
    noticed: ['1', '2', '3'],
  });
});

test("another rule's wake-up waits for nothing", async () => {
  expect((await firstBatch(['quiet:1'], ['busy:2'])).ids).toEqual(['1']);
  expect((await firstBatch(['busy:1'], ['quiet:2'], ['busy:3'])).ids).toEqual(['1', '2']);
});
