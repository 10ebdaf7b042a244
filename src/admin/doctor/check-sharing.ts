import { once } from 'node:events';
import { Link } from '../../broker/link';
import type { Settings } from '../../config/settings';
import type { Database } from '../../database/database';
import { serverError } from '../../database/errors';
import { readLiveReplicas } from '../../database/replicas';
import { describeReplica } from '../../presets/describe-replica';
import type { Finding } from '../../rules/finding';
import type { Rule } from '../../database/rule/rule';
import { compareConsumers, compareReplicas } from '../reports/find-conflicts';
import { queueReader } from '../reports/read-queues';

/** Before the migrations, no replica can have run. MySQL denies a missing table to a user without a grant on it. */
const NO_TABLE = ['42P01', '42501'];

export interface Candidate {
  settings: Settings;
  /** Absent where some rule could not be bound, and so cannot be compared. */
  rules: Rule[] | undefined;
  amqpUrls: string[] | undefined;
  migrated: boolean;
}

/** Who else uses this schema and these queues, and whether they agree with these settings. */
export async function checkSharing(
  db: Database,
  { settings, rules, amqpUrls, migrated }: Candidate,
): Promise<Finding[]> {
  const running = await readLiveReplicas(db).catch((error: unknown) => {
    if (migrated || !NO_TABLE.includes(serverError(error)?.code ?? '')) throw error;
    return [];
  });
  const own = rules ? [{ name: 'these settings', ...describeReplica(settings, rules, amqpUrls) }] : [];
  const close = amqpUrls && !settings.brokerOff ? await readCloseQueue(amqpUrls, settings) : undefined;
  return [
    ...compareReplicas(db.own.schema, [...own, ...running]),
    ...(close ? compareConsumers(close.name, close.consumers ?? 0, running) : []),
  ].map(({ code, subject, detail, message }) => ({
    level: 'warning',
    subject: code === 'rules_differ' ? `rules.${subject}` : subject,
    message: `${code === 'vhost_shared' ? 'it is shared' : 'what runs differs'}: ${detail}.`,
    fix: message,
  }));
}

async function readCloseQueue(urls: string[], settings: Settings) {
  const link = new Link(urls, { name: 'order-timeout doctor', namespace: settings.namespace });
  try {
    for (let tried = 0; tried < urls.length && !link.connected; tried++) await once(link, 'change');
    const { queues } = await queueReader(link, settings)();
    return queues.find(({ name }) => name === link.names.closeQueue);
  } finally {
    await link.close();
  }
}
