import { report } from '../check/report';
import { DATABASE_LINKS, lostCommitReply } from '../inject/links';
import { killEveryReplica } from '../inject/replicas';
import { EVERY_FAULT } from '../inject/schedule';
import { killDatabase } from '../inject/servers';
import { SHOP_FAULTS, slowCheckout } from '../inject/shop';
import { TOPOLOGY_FAULTS } from '../inject/topology';
import { runScenario } from '../run';
import { OWN_SHOP_LOAD, ownShop, type Action } from '../shops/own/own-shop';
import { withServers, type DatabaseKind } from '../stage/servers';
import { runAlone } from './seeded';

/** Those whose outcome depends on the database or the action. */
const DATABASE_FAULTS = [
  ...SHOP_FAULTS,
  killEveryReplica,
  killDatabase,
  DATABASE_LINKS.halfOpen,
  lostCommitReply,
];

/** They start no process and wait for no time-out, so a long run has them three times a round. */
const QUICK_FAULTS = [...TOPOLOGY_FAULTS, slowCheckout, lostCommitReply];
const LONG_RUN_FAULTS = [...EVERY_FAULT, ...SHOP_FAULTS, ...QUICK_FAULTS, ...QUICK_FAULTS];

/** Together they come to more than 1,000,000 orders and 500 faults. A call is a request and a commit for each order. */
const LONG_RUNS = {
  postgres: { set: { saleSize: 4000, orders: 880_000 }, call: { saleSize: 50, orders: 10_000 } },
  mysql: { set: { saleSize: 450, orders: 100_000 }, call: { saleSize: 50, orders: 10_000 } },
};
const FAULTS_IN_LONG_RUN = 126;

/** Both actions in turn, with each of those faults once. */
export const ownTables = (kind: DatabaseKind) => (seed: string) =>
  withServers({ kind }, async (servers) => {
    const passed = [];
    for (const action of ['set', 'call'] as const) {
      const scenario = {
        name: `${kind}-${action}`,
        seed,
        shop: ownShop(action),
        queuesOnly: false,
        load: OWN_SHOP_LOAD,
      };
      const faults = { faults: DATABASE_FAULTS, atLeast: { faults: DATABASE_FAULTS.length } };
      passed.push(report(await runScenario(servers, { ...scenario, ...faults })));
    }
    return passed.every(Boolean);
  });

export const longOnOwnTables = (kind: DatabaseKind, action: Action) => (seed: string) => {
  const { saleSize, orders } = LONG_RUNS[kind][action];
  return runAlone(
    {
      name: `long-${kind}-${action}`,
      seed,
      shop: ownShop(action),
      queuesOnly: false,
      faults: LONG_RUN_FAULTS,
      load: { ordersPerSecond: 0.5, saleSize },
      // A request for each closed order would be most of the load, so the webhook is sent none.
      webhookEvents: action === 'set' ? ['order.paid_after_close'] : undefined,
      atLeast: { faults: FAULTS_IN_LONG_RUN, orders },
    },
    { kind },
  );
};
