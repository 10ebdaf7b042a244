import { join } from 'node:path';
import { startService } from '../../scripts/servers';
import { startHttpMock } from '../support/http-mock';
import { eventually } from '../support/waiting';

const PATIENCE_MS = 60_000;

interface Installation {
  databaseUrl: string;
  /** What the names of the service's tables start with. */
  prefix: string;
  instant: string;
  sql: (text: string) => Promise<unknown[]>;
}

/**
 * Leaves booking 1 exempt, 2 closed and then paid, 3 closed with no lines, 4 in the middle of a call, and 5 overdue
 * under a paused rule. The service is killed, so its heartbeat stays too.
 */
export async function leaveRulesUnfinished({
  databaseUrl,
  prefix,
  instant,
  sql,
}: Installation): Promise<void> {
  const awaitRow = (table: string) =>
    eventually(async () => {
      const rows = await sql(`SELECT 1 FROM ${prefix}${table}`);
      if (rows.length === 0)
        throw new Error(`${prefix}${table} has no row. The service printed:\n${service.output()}`);
    }, PATIENCE_MS);
  const makeOverdue = (ids: string) =>
    sql(`UPDATE bookings SET created_at = created_at - INTERVAL '1' HOUR WHERE id IN (${ids})`);
  await sql(`
    CREATE TABLE shows (id int PRIMARY KEY, free int NOT NULL);
    CREATE TABLE bookings (id int PRIMARY KEY, status int NOT NULL, created_at ${instant} NOT NULL DEFAULT now());
    CREATE TABLE seats (booking_id int PRIMARY KEY, show_id int NOT NULL, seats int NOT NULL);
    INSERT INTO shows VALUES (1, 0);
    INSERT INTO bookings (id, status) VALUES (1, 0), (2, 0), (3, 0), (4, 2), (5, 0);
    INSERT INTO seats VALUES (1, 1, 1), (2, 1, 2), (5, 1, 5)`);
  const shop = await startHttpMock(() => ({ status: 202 }));
  const service = await startService({
    cwd: __dirname,
    args: ['--config', join(__dirname, 'rules.yml')],
    env: { DATABASE_URL: databaseUrl, HOOK_URL: shop.url },
  });

  await service.request('POST', '/v1/rules/close/1/postpone', { forever: true, reason: 'Pays at the door' });
  await makeOverdue('1, 2, 3, 4');
  for (const table of ['acts', 'release_warnings', 'calls', 'brake_counts']) await awaitRow(table);
  await sql('UPDATE bookings SET status = 1 WHERE id = 2');
  await awaitRow('late_payments');
  await service.request('POST', '/v1/pause', { rule: 'close', reason: 'Stocktaking' });
  await awaitRow('rule_pauses');
  await makeOverdue('5');
  service.process.kill('SIGKILL');
  await Promise.all([service.exited, shop.close()]);
  await sql(`UPDATE ${prefix}replicas SET name = 'replica'`);
}
