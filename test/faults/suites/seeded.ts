import { join } from 'node:path';
import { CLI, condaEnvironment } from '../../../scripts/servers';
import { report } from '../check/report';
import { killLeader } from '../inject/cluster';
import { LINK_FAULTS } from '../inject/links';
import { EVERY_FAULT, FAULTS_THAT_KEEP_MESSAGES } from '../inject/schedule';
import { TOPOLOGY_FAULTS } from '../inject/topology';
import { runScenario, type Scenario } from '../run';
import { bundledShop } from '../shops/bundled/bundled-shop';
import { withServers, type ServerOptions } from '../stage/servers';

export const LIGHT_LOAD = { ordersPerSecond: 6, saleSize: 20 };

export function runAlone(scenario: Scenario, options: ServerOptions = {}): Promise<boolean> {
  return withServers(options, async (servers) => report(await runScenario(servers, scenario)));
}

/** Each fault once. */
function oneRound(seed: string, queuesOnly: boolean): Scenario {
  const faults = queuesOnly ? FAULTS_THAT_KEEP_MESSAGES : EVERY_FAULT;
  const name = queuesOnly ? 'queues-only' : 'defaults';
  return {
    name,
    seed,
    shop: bundledShop,
    queuesOnly,
    faults,
    load: LIGHT_LOAD,
    atLeast: { faults: faults.length },
  };
}

export const withDefaults = (seed: string) => runAlone(oneRound(seed, false));

export const withQueuesOnly = (seed: string) => runAlone(oneRound(seed, true));

export function long(seed: string): Promise<boolean> {
  const quickFaults = [...LINK_FAULTS, ...TOPOLOGY_FAULTS];
  return runAlone({
    name: 'long',
    seed,
    queuesOnly: false,
    shop: bundledShop,
    // Those that start no process come five times a round.
    faults: [...EVERY_FAULT, ...Array.from({ length: 4 }, () => quickFaults).flat()],
    load: { ordersPerSecond: 6, saleSize: 800 },
    // A request for each closed order as well would be most of the load.
    webhookEvents: ['order.paid', 'order.cancelled', 'order.refund_requested'],
    atLeast: { faults: 200, orders: 200_000 },
  });
}

export function cluster(seed: string): Promise<boolean> {
  const scenario = { ...oneRound(seed, true), name: 'cluster', faults: [killLeader], atLeast: { faults: 3 } };
  return runAlone(scenario, { cluster: true });
}

/** The oldest RabbitMQ that is supported, with the newest Postgres and Node. */
export async function versions(seed: string): Promise<boolean> {
  const command: Scenario['command'] = [join(await condaEnvironment(['nodejs=24']), 'bin/node'), CLI];
  const runs = [false, true].map((queuesOnly) =>
    runAlone({ ...oneRound(seed, queuesOnly), command }, { rabbitmq: '3.10', postgres: '18' }),
  );
  return (await Promise.all(runs)).every(Boolean);
}
