import { brokerNames } from '../../broker/names';
import type { Database, Sql } from '../../database/database';
import { isAnyReplicaActive, readLiveReplicas } from '../../database/replicas';
import { readAvailability } from '../../firing/pause';
import { readActs } from '../acts/read-acts';
import { compareConsumers, compareReplicas } from './find-conflicts';
import { findProblems } from './find-problems';
import type { Installation } from './installation';
import { readLastHour } from './read-last-hour';
import { readLatePayments } from './read-late-payments';
import type { ReadQueues } from './read-queues';
import { readReleaseWarnings } from './read-release-warnings';
import { readRules } from './read-rules';
import { readOutbox, readWebhooks } from './read-undelivered';
import { COUNT_LIMIT, type Status } from './status-schema';
import { timestampOf } from './timestamp';
import { isOnTime, judge } from './verdict';

const LISTED_ACTS = 10;

/** The work that is outstanding in the database. */
export type Outstanding = Pick<
  Status,
  'rules' | 'latePayments' | 'events' | 'webhooks' | 'serverTime' | 'pausedSince'
> & {
  parkedInPostgres: number;
};

/** Rejects only where the database does not answer. */
export async function readStatus(
  installation: Installation,
  readQueues: ReadQueues,
  { inReplica = false } = {},
): Promise<Status> {
  const counting = readQueues();
  // At the same moment as the consumers are counted, with which they are compared.
  const replicas = await readLiveReplicas(installation.db);
  const { closeQueue, parkedQueue } = brokerNames(installation.db.namespace);
  const { parkedInPostgres, ...outstanding } = await readOutstanding(installation);
  const lastHour = await readLastHour(installation.db);
  const releaseWarnings = await readReleaseWarnings(
    installation.db,
    outstanding.rules.map(({ rule }) => rule),
  );
  const broker = await counting;
  const inQueue = broker.queues.find(({ name }) => name === parkedQueue)?.messages ?? null;
  const facts = {
    ...outstanding,
    releaseWarnings,
    broker,
    parked: { inQueue, inPostgres: parkedInPostgres },
    lastHour,
    acts: await readActs(installation.db, LISTED_ACTS),
  };
  const consumers = broker.queues.find(({ name }) => name === closeQueue)?.consumers ?? 0;
  const vitals = {
    // A replica of 0.1.0 has a consumer, but no heartbeat.
    replicaRuns: inReplica || consumers > 0 || (await isAnyReplicaActive(installation.db)),
    sweeps: installation.settings.sweepMs !== null,
    readOnly: (await readAvailability(installation.db)).readOnly,
  };
  const problems = [
    ...findProblems(facts, closeQueue, vitals),
    ...compareReplicas(installation.db.own.schema, replicas),
    ...compareConsumers(closeQueue, consumers, replicas),
  ];
  const verdict = judge(problems, vitals);
  return { onTime: isOnTime(verdict), verdict, problems, countLimit: COUNT_LIMIT, ...facts };
}

export async function readOutstanding(installation: Installation): Promise<Outstanding> {
  const { db, settings } = installation;
  return {
    ...(await readClock(db)),
    rules: await readRules(installation),
    latePayments: await readLatePayments(installation),
    events: await readOutbox(db),
    webhooks: await readWebhooks(db, settings.webhooks),
    parkedInPostgres: await countOverflow(db),
  };
}

export async function readClock(sql: Sql): Promise<Pick<Status, 'serverTime' | 'pausedSince'>> {
  interface Row {
    nowMs: number;
    pausedMs: number | null;
  }
  const { epochMs, now } = sql.backend.dialect;
  const [row] = await sql.rows<Row>(
    `SELECT ${epochMs(now)} AS "nowMs", (SELECT ${epochMs('since')} FROM ${sql.own.pause}) AS "pausedMs"`,
  );
  const { nowMs, pausedMs } = row as Row;
  return { serverTime: timestampOf(nowMs), pausedSince: timestampOf(pausedMs) };
}

/** The parked messages that are in the database. */
function countOverflow(db: Database): Promise<number> {
  return db.transaction(({ models }) => models.parkedMessage.count({ take: COUNT_LIMIT }));
}
