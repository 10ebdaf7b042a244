import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';

const QUEUE = 'witness';
const REBIND_MS = 250;

/** Under each event's id, its type and subject. */
export type SeenEvents = Map<string, string>;

export function describeEvent(type: string, subject: string): string {
  return `${type} ${subject}`;
}

function note(seen: SeenEvents, body: string): void {
  const { id, type, subject } = JSON.parse(body) as Record<'id' | 'type' | 'subject', string>;
  seen.set(id, describeEvent(type, subject));
}

export async function startWebhookWitness() {
  const seen: SeenEvents = new Map();
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        note(seen, body);
        response.end();
      },
      // The sender was killed in mid-request.
      () => undefined,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    seen,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close().closeAllConnections();
    },
  };
}

/** A subscriber to every event, on plain amqplib, that restores its own queue and binding. */
export function startQueueWitness(urls: string[]) {
  const seen: SeenEvents = new Map();
  const stopping = new AbortController();
  const state = { bound: false };

  async function listen(url: string): Promise<void> {
    const connection = (await connect(url, { timeout: 5000 })).on('error', () => undefined);
    try {
      const channel = (await connection.createChannel()).on('error', () => undefined);
      await channel.assertQueue(QUEUE, { arguments: { 'x-queue-type': 'quorum' } });
      await channel.prefetch(1000);
      await channel.consume(QUEUE, (message) => {
        if (!message) return;
        note(seen, message.content.toString());
        try {
          channel.ack(message);
        } catch {
          // The channel is closing, so the message comes again.
        }
      });
      while (!stopping.signal.aborted) {
        await channel.bindQueue(QUEUE, 'order-timeout.events', '#');
        state.bound = true;
        await sleep(REBIND_MS);
      }
    } finally {
      state.bound = false;
      void connection.close().catch(() => undefined);
    }
  }

  void (async () => {
    while (!stopping.signal.aborted) {
      for (const url of urls) await listen(url).catch(() => sleep(REBIND_MS));
    }
  })();
  return {
    seen,
    isBound: () => state.bound,
    close() {
      stopping.abort();
    },
  };
}
