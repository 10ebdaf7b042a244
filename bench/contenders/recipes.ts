// The four ways that tutorials show, written as they show them.
import { connect } from 'amqplib';
import { Redis } from 'ioredis';
import { setTimeout as sleep } from 'node:timers/promises';
import { sleepUntil } from '../stage/observe';
import type { Order } from '../stage/orders';
import { batching } from './batching';
import { fail, QUEUE, withoutScheduling, type Contender } from './contender';
import { onOrders, sendOrders } from './in-process';

const WAIT_QUEUE = 'wait';

export const ttlQueue: Contender<'prefetch'> = {
  name: 'TTL queue',
  kind: 'recipe',
  file: __filename,
  unbatched: true,
  tuning: { prefetch: 8 },

  async work({ amqpUrl }, transaction, { prefetch }) {
    const channel = await (await connect(amqpUrl, { noDelay: true })).createChannel();
    await channel.assertQueue(QUEUE);
    await channel.assertQueue(WAIT_QUEUE, { deadLetterExchange: '', deadLetterRoutingKey: QUEUE });
    await channel.prefetch(prefetch);
    await channel.consume(QUEUE, (message) => {
      if (!message) return;
      transaction.close([message.content.toString()]).then(() => {
        channel.ack(message);
      }, fail);
    });
  },

  async connect({ amqpUrl }) {
    const connection = await connect(amqpUrl, { noDelay: true });
    const channel = await connection.createConfirmChannel();
    return {
      schedule({ id, dueAtMs }) {
        // The broker rounds its clock down to the millisecond.
        const expiration = Math.max(0, dueAtMs - Date.now()) + 1;
        return new Promise((resolve) =>
          channel.sendToQueue(WAIT_QUEUE, Buffer.from(id), { persistent: true, expiration }, resolve),
        );
      },
      close: () => connection.close(),
    };
  },
};

export const polling: Contender<'batchSize' | 'lanes'> = {
  name: 'Polling each second',
  kind: 'recipe',
  file: __filename,
  tuning: { batchSize: 5000, lanes: 2 },
  work(_addresses, transaction, tuning) {
    async function poll(): Promise<never> {
      // Deadlines come at any moment of the second.
      await sleep(Math.random() * 1000);
      for (;;) {
        await Promise.all([transaction.closeOverdue(tuning), sleep(1000)]);
      }
    }
    poll().catch(fail);
    return Promise.resolve();
  },
  connect: withoutScheduling,
};

export const memoryTimer: Contender<'lanes'> = {
  name: 'In-memory timer',
  kind: 'recipe',
  file: __filename,
  unbatched: true,
  tuning: { lanes: 8 },
  work(_addresses, transaction, { lanes }) {
    const close = batching(transaction, { batchSize: 1, lanes });
    onOrders(({ id, dueAtMs }: Order) => {
      sleepUntil(dueAtMs).then(() => close(id), fail);
    });
    return Promise.resolve();
  },
  connect: sendOrders,
};

export const redisExpiry: Contender<'lanes'> = {
  name: 'Redis key expiry',
  kind: 'recipe',
  file: __filename,
  unbatched: true,
  tuning: { lanes: 8 },

  async work({ redisPort }, transaction, { lanes }) {
    const close = batching(transaction, { batchSize: 1, lanes });
    const redis = new Redis(redisPort, '127.0.0.1');
    await redis.config('SET', 'notify-keyspace-events', 'Ex');
    await redis
      .on('message', (_channel: string, id: string) => void close(id))
      .subscribe('__keyevent@0__:expired');
  },

  connect({ redisPort }) {
    const redis = new Redis(redisPort, '127.0.0.1');
    return Promise.resolve({
      schedule: ({ id, dueAtMs }) => redis.set(id, '', 'PXAT', dueAtMs),
      close: () => redis.quit(),
    });
  },
};
