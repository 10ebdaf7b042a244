import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/waiting';
import { isSettled, readHistory, undeliveredEvents, type Entry, type Seen } from './check/history';
import {
  awaitRecovery,
  findStarved,
  PATIENCE_MS,
  requireSound,
  STARVED_MS,
  type Recovery,
} from './check/recovery';
import { startQueueWitness, startWebhookWitness } from './check/witnesses';
import type { Fault, Scene } from './inject/fault';
import { schedule } from './inject/schedule';
import { Random } from './random';
import type { Findings, Load, OpenShop, Period } from './shops/shop';
import { inspectQueue, readVersions } from './stage/inspect';
import type { Servers } from './stage/servers';
import { openStage, type Stage, type StageOptions } from './stage/stage';

const WARM_UP_MS = 2000;

export interface Scenario extends StageOptions {
  name: string;
  seed: string;
  shop: OpenShop;
  load: Load;
  faults: Fault[];
  /** The run goes on until it has reached all of these. */
  atLeast: { faults: number; orders?: number; durationMs?: number };
  /** Between a recovery and the next fault. */
  calmMs?: number;
  /** For each step of a recovery, and of the run's end. */
  patienceMs?: number;
  afterEachFault?: (stage: Stage) => void;
}

export interface Result extends Findings {
  scenario: Scenario;
  versions: string;
  durationMs: number;
  recoveries: (Recovery & { fault: string })[];
  seen: Seen;
  history: Entry[];
}

/** Runs the shop through the faults, lets everything end, and checks what is left. */
export async function runScenario(servers: Servers, scenario: Scenario): Promise<Result> {
  const startedMs = Date.now();
  const { webhookEvents, patienceMs = PATIENCE_MS } = scenario;
  const random = new Random(scenario.seed);
  const webhook = await startWebhookWitness();
  const stage = await openStage(servers, scenario, webhook.url);
  const queue = startQueueWitness(stage.amqpUrls);
  const shop = scenario.shop(stage, random.fork('orders'), scenario.load);
  const seen: Seen = { atWebhook: webhook.seen, webhookEvents, inQueue: queue.seen, wipedEvents: new Set() };
  const scene = { stage, shop, random, wipedEvents: seen.wipedEvents };
  try {
    await stage.startReplicas(await shop.prepare());
    await eventually(() => requireSound(stage).then(queue.isBound), PATIENCE_MS);
    await shop.start();
    await sleep(WARM_UP_MS);
    const { recoveries, cutOff, stuck } = await injectFaults(scene, scenario, patienceMs);
    shop.traffic.stopPlacing();
    const starved = recoveries.flatMap((recovery) => recovery.starved);
    if (starved.length === 0) starved.push(...(await findStarved(shop, Math.min(patienceMs, STARVED_MS))));
    const history = await settle(scene, seen, patienceMs);
    const { summary, violations: ofShop } = await shop.check(history, cutOff);
    const { messageCount: parked } = await inspectQueue(stage, 'order-timeout.parked');
    const violations = {
      ...ofShop,
      'healthy order starved': starved,
      'event missing': undeliveredEvents(seen, history),
      'did not recover': stuck,
      'closed by what is off': history
        .filter(({ source }) => scenario.queuesOnly && ['sweep', 'backlog'].includes(source))
        .map(({ orderId }) => orderId),
      'process died': stage.deaths,
      'unexpected answer': shop.traffic.client.surprises,
      'message parked': parked > 0 ? [`${parked} in order-timeout.parked`] : [],
    };
    const versions = await readVersions(stage, scenario.command?.[0]);
    const durationMs = Date.now() - startedMs;
    return { scenario, versions, durationMs, recoveries, seen, history, summary, violations };
  } finally {
    queue.close();
    await Promise.all([shop.close(), stage.close()]);
    webhook.close();
  }
}

/** It ends early where the service does not recover. */
async function injectFaults(scene: Scene, scenario: Scenario, patienceMs: number) {
  const { name, atLeast, calmMs = 0, afterEachFault } = scenario;
  const endMs = Date.now() + (atLeast.durationMs ?? 0);
  const done = { recoveries: [] as Result['recoveries'], cutOff: [] as Period[], stuck: [] as string[] };
  const faults = schedule(scenario.faults, scene.random.fork('schedule'));
  const { shop } = scene;
  while (
    done.recoveries.length < atLeast.faults ||
    shop.placed < (atLeast.orders ?? 0) ||
    Date.now() < endMs
  ) {
    const fault = faults.next().value;
    const number = done.recoveries.length + 1;
    const period = { fromMs: Date.now(), toMs: Infinity };
    if (fault.cutsOffReplica) done.cutOff.push(period);
    try {
      await fault.inject({ ...scene, random: scene.random.fork(`fault ${number}`) });
      const recovery = await awaitRecovery(scene, fault, patienceMs);
      period.toMs = Date.now();
      await fault.tidy?.(scene);
      done.recoveries.push({ fault: fault.name, ...recovery });
      console.log(
        `${name}: ${number}. ${fault.name}: whole after ${recovery.wholeMs} ms, ${shop.placed} orders so far`,
      );
      if (recovery.starved.length > 0) break;
    } catch (error) {
      done.stuck.push(`${fault.name}: ${String(error)}`);
      break;
    }
    await sleep(calmMs);
    afterEachFault?.(scene.stage);
  }
  return done;
}

async function settle({ stage: { database }, shop }: Scene, seen: Seen, limitMs: number): Promise<Entry[]> {
  const endMs = Date.now() + limitMs;
  for (; Date.now() < endMs; await sleep(500)) {
    if (!shop.traffic.idle) continue;
    await shop.mend?.();
    if ((await shop.hasOpenOrders()) || !(await isSettled(database))) continue;
    const history = await readHistory(database);
    if (undeliveredEvents(seen, history).length === 0) return history;
  }
  return readHistory(database);
}
