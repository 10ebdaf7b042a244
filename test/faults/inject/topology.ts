import type { Fault } from './fault';

const BUSY_TIMEOUTS = ['1s', '2s', '5s'];

/** Deletes what one of the management API's paths names, and later requires it to be there again. */
function deletion(name: string, pathsOf: (vhost: string) => string[], destroysMessages = false): Fault {
  return {
    name: `delete ${name}`,
    destroysMessages,
    inject: ({ stage, random }) => stage.manage(random.pick(pathsOf(stage.vhost)), { method: 'DELETE' }),
    requireMended: (stage) => Promise.all(pathsOf(stage.vhost).map((path) => stage.manage(path))),
  };
}

const waitQueues = (vhost: string) =>
  BUSY_TIMEOUTS.map((timeout) => `queues/${vhost}/order-timeout.wait.${timeout}`);

export const purgeWaitQueue: Fault = {
  name: 'purge a wait queue',
  destroysMessages: true,
  inject: ({ stage, random }) =>
    stage.manage(`${random.pick(waitQueues(stage.vhost))}/contents`, { method: 'DELETE' }),
};

export const TOPOLOGY_FAULTS: Fault[] = [
  deletion('a wait queue', waitQueues, true),
  deletion('the close queue', (vhost) => [`queues/${vhost}/order-timeout.close`], true),
  deletion('the parked queue', (vhost) => [`queues/${vhost}/order-timeout.parked`]),
  ...['order-timeout', 'order-timeout.expired', 'order-timeout.events'].map((exchange) =>
    deletion(`the exchange ${exchange}`, (vhost) => [`exchanges/${vhost}/${exchange}`]),
  ),
  {
    // The service binds it again only after minutes. Until then its wake-ups must still be on time.
    name: "delete a wait queue's binding",
    async inject({ stage, random }) {
      const timeout = random.pick(BUSY_TIMEOUTS);
      const bindings = `bindings/${stage.vhost}/e/order-timeout/q/order-timeout.wait.${timeout}`;
      await stage.manage(bindings, { method: 'POST', body: { routing_key: timeout } });
      await stage.manage(`${bindings}/${timeout}`, { method: 'DELETE' });
    },
  },
  deletion("the close queue's binding", (vhost) => [
    `bindings/${vhost}/e/order-timeout.expired/q/order-timeout.close/~`,
  ]),
  purgeWaitQueue,
];
