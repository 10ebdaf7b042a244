import { closeChannel, type Link } from '../../broker/link';
import { formatDuration } from '../../config/duration';
import type { Settings } from '../../config/settings';
import { waitQueuesFor } from '../../presets/wait-queues';
import { inTime, shared, TooSlowError } from './pacing';
import type { BrokerStatus } from './status-schema';

/** A broker that answers nothing for this long counts as down. */
const SILENCE_MS = 1500;
const NOT_FOUND = 404;

export type ReadQueues = () => Promise<BrokerStatus>;

/** Counts by passive declares, which are current and need no management API. A reading never rejects. */
export function queueReader(link: Link | undefined, settings: Settings): ReadQueues {
  if (!link) return () => Promise.resolve({ off: true, error: null, queues: [] });
  const { names } = link;
  const wanted = [
    ...waitQueuesFor(settings).timeoutsMs.map((ms) => ({
      name: names.waitQueue(ms),
      timeout: formatDuration(ms),
    })),
    ...[names.closeQueue, names.parkedQueue].map((name) => ({ name, timeout: null })),
  ];
  // Shared, so that a queue that does not answer holds one channel, and not one for each reading.
  let answers = 0;
  const countAll = shared(() => count(link, wanted, () => answers++));
  return async () => {
    const counting = countAll();
    for (;;) {
      const before = answers;
      try {
        return { off: false, error: null, queues: await inTime(counting, SILENCE_MS) };
      } catch (error) {
        if (error instanceof TooSlowError && answers > before) continue;
        return { off: false, error: link.problem ?? (error as Error).message, queues: [] };
      }
    }
  };
}

async function count(
  link: Link,
  wanted: { name: string; timeout: string | null }[],
  onAnswer: () => void,
): Promise<BrokerStatus['queues']> {
  const queues: BrokerStatus['queues'] = [];
  let channel = await link.openChannel();
  try {
    for (const queue of wanted) {
      try {
        const { messageCount, consumerCount } = await channel.checkQueue(queue.name);
        queues.push({ ...queue, messages: messageCount, consumers: consumerCount });
      } catch (error) {
        if ((error as { code?: unknown }).code !== NOT_FOUND) throw error;
        queues.push({ ...queue, messages: null, consumers: null });
        // Asking about a missing queue closes the channel.
        channel = await link.openChannel();
      }
      onAnswer();
    }
    return queues;
  } finally {
    await closeChannel(channel);
  }
}
