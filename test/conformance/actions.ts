import { RULE, SECRET, startHttpMock, type AnyEnvironment } from './harness';

/** One rule for each action on the tables of `useTables`. An order's `method` says which rule is for it. */
export function useActions(env: AnyEnvironment, more: object = {}) {
  const world = { config: undefined, mock: undefined, behaviours: new Map<string, () => unknown>() };
  beforeAll(async () => {
    world.mock = await startHttpMock(async ({ path, body }) => {
      const { id } = JSON.parse(body);
      if (world.behaviours.has(id)) return world.behaviours.get(id)();
      if (path === '/confirm') return { body: { decision: 'proceed' } };
      await env.sql('UPDATE orders SET status = 4 WHERE id = $1 AND status = 0', [id]);
      return {};
    });
    const { url } = world.mock;
    const base = (method: string) => ({ ...RULE, when: `status = 0 AND method = '${method}'`, ...more });
    const noSet = { set: undefined, release: undefined };
    world.config = {
      sweep: '1s',
      rules: {
        set: base('set'),
        call: { ...base('call'), ...noSet, done: 'status = 4', call: { url: `${url}/cancel` } },
        confirm: { ...base('confirm'), confirm: { url: `${url}/confirm`, secret: SECRET } },
        notify: { ...base('notify'), ...noSet, event: 'order.reminder' },
      },
    };
  });
  afterAll(() => world.mock.close());
  return world;
}

export const ACTIONS = ['set', 'call', 'confirm', 'notify'];
