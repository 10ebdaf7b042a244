import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Management } from '../../broker/management';
import type { BrokerNames } from '../../broker/names';
import type { Finding } from '../../rules/finding';
import { checkPolicies, policySchema, queueSchema, type Queue } from './check-policies';

const subject = 'rabbitmq management';
/** RabbitMQ refreshes a queue's figures every five seconds. */
const REFRESH_MS = 5500;
const FURTHER_LOOKS = 2;

/** What only the management API can show. Closing never needs that API, so nothing here is fatal. */
export async function checkManagement(
  managementUrl: string,
  amqpUrls: string[],
  names: BrokerNames,
): Promise<Finding[]> {
  const management = new Management(managementUrl, amqpUrls);
  try {
    const queues = await readQueues(management, names);
    if (queues.length === 0)
      return [
        { level: 'ok', subject, message: 'there are no queues to check until "serve" has declared them.' },
      ];
    // Listing these takes more rights than listing queues, and only serves to tell two policies apart.
    const operatorPolicies = z
      .array(policySchema)
      .safeParse(await management.list('operator-policies').catch(() => [])).data;
    return [
      ...checkPolicies(queues, operatorPolicies ?? [], management.vhost),
      await checkDeadLetters(management, names, queues),
    ];
  } catch (error) {
    const message = `policies and dead letters were not checked: ${(error as Error).message}.`;
    const fix =
      'Check AMQP_MANAGEMENT_URL. Its user needs the tag "monitoring", and a permission on the vhost.';
    return [{ level: 'warning', subject, message, fix }];
  }
}

async function readQueues(management: Management, names: BrokerNames): Promise<Queue[]> {
  const { data } = z.array(queueSchema).safeParse(await management.list('queues'));
  if (!data) throw new Error('its answer is not a list of queues');
  return data.filter(({ name }) => name.startsWith(`${names.exchange}.`));
}

/** Dead letters are always in flight under load. They are stuck if their number does not fall. */
async function checkDeadLetters(
  management: Management,
  names: BrokerNames,
  queues: Queue[],
): Promise<Finding> {
  const look = async (): Promise<Queue[]> => {
    await sleep(REFRESH_MS);
    return readQueues(management, names);
  };
  const isCounted = (queue: Queue) => queue.messages_dlx !== undefined;
  const counted = (queues.some(isCounted) ? queues : await look()).filter(isCounted);
  if (counted.length === 0)
    return {
      level: 'warning',
      subject,
      message: 'cannot tell whether dead letters are stuck, because RabbitMQ does not report them.',
      fix:
        'Set management_agent.disable_metrics_collector and management.disable_stats to false, or ask the broker: ' +
        'rabbitmqctl list_queues name messages messages_ready',
    };
  let stuck = counted.filter((queue) => queue.messages_dlx);
  for (let looks = 0; looks < FURTHER_LOOKS && stuck.length > 0; looks++) {
    const before = new Map(stuck.map((queue) => [queue.name, queue.messages_dlx]));
    stuck = (await look()).filter(
      (queue) => (queue.messages_dlx ?? 0) >= (before.get(queue.name) ?? Infinity),
    );
  }
  if (stuck.length === 0) return { level: 'ok', subject, message: 'no dead letters are stuck.' };
  return {
    level: 'warning',
    subject,
    message: `dead letters are stuck: ${stuck.map((queue) => `${queue.messages_dlx ?? 0} in ${queue.name}`).join(', ')}.`,
    fix:
      `Their target is missing, full or without a leader. Check that ${names.closeQueue} is running and bound to ` +
      `${names.expiredExchange}, which "serve" restores, and that the parked queue has room. RabbitMQ then sends ` +
      'them again, by default within three minutes.',
  };
}
