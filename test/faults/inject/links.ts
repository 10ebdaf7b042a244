import { setTimeout as sleep } from 'node:timers/promises';
import type { Proxy } from '../../../scripts/servers';
import { eventually } from '../../support/waiting';
import { TIMEOUTS_MS } from '../shops/shop';
import type { Stage } from '../stage/stage';
import { briefOutage, inMidBatch, WAIT_FOR_BATCH_MS, WRITES_HISTORY, type Fault } from './fault';

function linkFaults(server: string, proxiesOf: (stage: Stage) => Proxy[], cutsOffReplica: boolean) {
  const each = (stage: Stage, action: 'reset' | 'refuse' | 'blackhole' | 'restore') =>
    Promise.all(proxiesOf(stage).map(async (proxy) => proxy[action]()));
  return {
    reset: {
      name: `reset the links to ${server} in mid-batch`,
      inject: (scene) => inMidBatch(scene, () => each(scene.stage, 'reset')),
    },
    halfOpen: {
      name: `half-open links to ${server} in mid-batch`,
      cutsOffReplica,
      async inject(scene) {
        await inMidBatch(scene, () => each(scene.stage, 'blackhole'), true);
        await briefOutage(scene.random);
        await each(scene.stage, 'restore');
      },
    },
    outOfReach: {
      name: `${server} out of reach for longer than any timeout`,
      async inject({ stage, random }) {
        await each(stage, 'refuse');
        await sleep(Math.max(...TIMEOUTS_MS) + random.between(500, 2000));
        await each(stage, 'restore');
      },
    },
  } satisfies Record<string, Fault>;
}

/** The database commits the next transaction that writes history, and its reply never arrives. */
export async function loseCommitReply(proxy: Proxy): Promise<void> {
  const [wroteHistory, committing] = [new WeakSet<object>(), new WeakSet<object>()];
  let lost = false;
  proxy.intercept((chunk, from, link) => {
    const text = from === 'client' ? chunk.toString('latin1') : '';
    if (WRITES_HISTORY.test(text)) wroteHistory.add(link);
    if (wroteHistory.has(link) && /COMMIT\b/.test(text)) committing.add(link);
    if (from === 'server' && committing.has(link)) {
      link.reset();
      proxy.intercept();
      lost = true;
    }
  });
  await eventually(() => lost, WAIT_FOR_BATCH_MS);
}

export const BROKER_LINKS = linkFaults('RabbitMQ', (stage) => stage.brokerProxies, false);
export const DATABASE_LINKS = linkFaults('the database', (stage) => [stage.databaseProxy], true);

export const lostCommitReply: Fault = {
  name: 'lose the reply to a COMMIT',
  inject: ({ stage }) => loseCommitReply(stage.databaseProxy),
};

export const LINK_FAULTS: Fault[] = [
  ...Object.values(BROKER_LINKS),
  ...Object.values(DATABASE_LINKS),
  lostCommitReply,
];
