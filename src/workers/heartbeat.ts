import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Database } from '../database/database';
import { HEARTBEAT_MS, recordHeartbeat, removeReplica, type Replica } from '../database/replicas';
import type { Problems } from '../observe/problems';
import { Loop } from './loop';

/** Tells `status` and `doctor` that this replica runs, and with what. No firing depends on it. */
export class Heartbeat {
  private readonly id = randomUUID();
  private readonly loop: Loop;

  constructor(
    private readonly db: Database,
    description: Omit<Replica, 'name'>,
    problems: Problems,
  ) {
    const replica = { name: `${hostname()}:${process.pid}`, ...description };
    this.loop = new Loop('heartbeat', HEARTBEAT_MS, problems, async () => {
      await recordHeartbeat(db, this.id, replica);
      return false;
    });
  }

  /** Call it once the replica has stopped consuming, or its consumer would look like a stranger's. */
  async stop(): Promise<void> {
    await this.loop.stop();
    // A row that stays behind goes stale by itself.
    await removeReplica(this.db, this.id).catch(() => undefined);
  }
}
