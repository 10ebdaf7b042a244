import type { WebhookSettings } from '../config/settings';
import type { Database } from '../database/database';
import { RequestQueue } from '../events/request-queue';
import { WebhookRequests } from '../events/webhook-requests';
import type { Problems } from '../observe/problems';
import { Loop } from './loop';

/** Finds retries, and what other replicas left behind. This replica's own commits nudge the loop. */
const POLL_MS = 1000;

class WebhookSender extends Loop {
  constructor(
    name: string,
    private readonly queue: Pick<RequestQueue<never>, 'fill' | 'stop'>,
    problems: Problems,
  ) {
    super(`webhook poll ${name}`, POLL_MS, problems, () => {
      queue.fill();
      return Promise.resolve(false);
    });
  }

  override async stop(): Promise<void> {
    await Promise.all([super.stop(), this.queue.stop()]);
  }
}

/** Delivers one webhook's events. Each webhook has its own queue, so a dead one holds up no other. */
export function startWebhookSender(db: Database, webhook: WebhookSettings, problems: Problems): Loop {
  return new WebhookSender(
    webhook.name,
    new RequestQueue(new WebhookRequests(db, webhook, problems)),
    problems,
  );
}
