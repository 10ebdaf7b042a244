import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { ConfirmChannel } from 'amqplib';
import { closeChannel, Link } from '../../broker/link';
import {
  compare,
  explainRefusal,
  permissionsRemedy,
  topology,
  type Declaration,
} from '../../broker/topology';
import type { WaitQueues } from '../../broker/wait-queues';
import type { Finding } from '../../rules/finding';

const subject = 'rabbitmq';
const ACCESS_REFUSED = 403;
const NOT_FOUND = 404;

/** Checks each node's connection, then the permissions and the topology through the first that answers. */
export async function checkBroker(
  urls: string[],
  waitQueues: WaitQueues,
  namespace: string | undefined,
): Promise<Finding[]> {
  const connections: Finding[] = [];
  let rest: Finding[] | undefined;
  for (const url of urls) {
    const { host } = new URL(url);
    const link = new Link([url], { name: 'order-timeout doctor', namespace });
    try {
      await once(link, 'change');
      if (link.connected) {
        connections.push({ level: 'ok', subject, message: `connected to ${host}.` });
        rest ??= [
          await checkPermissions(link),
          ...(await checkTopology(link, topology(link.names, waitQueues))),
        ];
      } else {
        const { cause = 'no answer', fix = 'Check AMQP_URL, and that RabbitMQ is running.' } =
          link.failure ?? {};
        connections.push({ level: 'fatal', subject, message: `${host} is not connected: ${cause}.`, fix });
      }
    } finally {
      await link.close();
    }
  }
  if (!rest) return connections;
  // One node of a cluster is enough to work with.
  return [
    ...connections.map((found): Finding => (found.level === 'ok' ? found : { ...found, level: 'warning' })),
    ...rest,
  ];
}

/** RabbitMQ checks a permission before it looks for the thing, so each is tried on a name that does not exist. */
async function checkPermissions(link: Link): Promise<Finding> {
  const nothing = `${link.names.exchange}.doctor-${randomUUID()}`;
  const publishTo = (exchange: string) => (channel: ConfirmChannel) => {
    channel.publish(exchange, nothing, Buffer.alloc(0));
    // A broker with an alarm never answers a publisher.
    return Promise.race([channel.waitForConfirms(), once(link, 'change')]);
  };
  const trials: Record<string, (channel: ConfirmChannel) => Promise<unknown>> = {
    configure: (channel) => channel.deleteQueue(nothing),
    read: (channel) => channel.get(nothing),
    write: publishTo(nothing),
    'write on amq.default': publishTo(''),
  };
  const lacking: string[] = [];
  for (const [permission, trial] of Object.entries(trials)) {
    if ((await refusalOf(link, trial))?.code === ACCESS_REFUSED) lacking.push(permission);
    if (link.problem)
      return { level: 'fatal', subject, message: `${link.problem}.`, fix: 'Clear the alarm.' };
  }
  if (lacking.length === 0)
    return { level: 'ok', subject, message: 'the user may configure, write and read.' };
  return {
    level: 'fatal',
    subject,
    message: `the user lacks the permission to ${lacking.join(', ')}.`,
    fix: permissionsRemedy(link.names),
  };
}

async function checkTopology(link: Link, declarations: Declaration[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const missing: string[] = [];
  for (const declaration of link.problem ? [] : declarations) {
    const refusal = await refusalOf(link, (channel) => compare(channel, declaration));
    if (refusal?.code === NOT_FOUND) missing.push(declaration.name);
    else if (refusal)
      findings.push({ level: 'fatal', subject, ...explainRefusal(link.names, declaration, refusal) });
  }
  if (findings.length > 0 || link.problem) return findings;
  if (missing.length === 0)
    return [{ level: 'ok', subject, message: 'every exchange and queue is as declared.' }];
  if (missing.length === declarations.length)
    return [{ level: 'ok', subject, message: '"serve" will declare the exchanges and queues.' }];
  return [
    {
      level: 'warning',
      subject,
      message: `missing: ${missing.join(', ')}.`,
      fix: 'Run "serve", which declares them.',
    },
  ];
}

async function refusalOf(
  link: Link,
  trial: (channel: ConfirmChannel) => Promise<unknown>,
): Promise<(Error & { code?: number }) | undefined> {
  const channel = await link.openConfirmChannel();
  let refusal: Error | undefined;
  channel.on('error', (error: Error) => (refusal = error));
  try {
    await trial(channel);
  } catch (error) {
    if (!refusal) throw error;
  }
  if (!link.problem) await closeChannel(channel);
  return refusal;
}
