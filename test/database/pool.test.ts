import { randomBytes } from 'node:crypto';
import type { Database } from '../../src/database/database';
import { openDatabase } from '../../src/database/open';
import { isUnavailable } from '../../src/database/errors';
import { eventually, startProxy, useEnvironment } from '../support';

const BACKEND_KEY_DATA = Buffer.from('K\0\0\0\x0c');
const roles: string[] = [];

// Before the environment's own hook, which closes the pool.
afterAll(() => env.sql(`DROP ROLE ${roles.join(', ')}`));
const env = useEnvironment();

/** A user of its own, so that the cases can run side by side and see only their own sessions. */
async function createUser(settings: string) {
  const name = `pool_${randomBytes(6).toString('hex')}`;
  roles.push(name, `${name}_group`);
  await env.sql(
    `CREATE ROLE ${name}_group; CREATE ROLE ${name} LOGIN PASSWORD 'secret' IN ROLE ${name}_group`,
  );
  if (settings) await env.sql(`ALTER ROLE ${name} ${settings.replace('GROUP', `${name}_group`)}`);
  return Object.assign(new URL(env.databaseUrl), { username: name, password: 'secret' }).href;
}

/** As a pooler does, it tells the client a pid that is not the backend's. */
function hidePid(chunk: Buffer, from: string) {
  const at = from === 'server' ? chunk.indexOf(BACKEND_KEY_DATA) : -1;
  if (at >= 0) chunk.writeInt32BE(1, at + BACKEND_KEY_DATA.length);
}

async function withDatabase({ settings = '', pooled = false }, work) {
  const proxy = await startProxy(await createUser(settings));
  if (pooled) proxy.intercept(hidePid);
  const db = openDatabase(proxy.url);
  try {
    await work(db, proxy);
  } finally {
    await proxy.close();
    await db.close();
  }
}

const slowStatement = (db: Database, seconds: number, before = 'SELECT') =>
  db.transaction(async (tx) => {
    await tx.run(before);
    return tx.rows(`SELECT 1 AS done FROM pg_sleep(${seconds})`);
  });

const SERVERS = [
  { name: 'a plain user' },
  { name: 'ALTER ROLE … SET role', settings: 'SET role = GROUP' },
  { name: 'track_activities off', settings: 'SET track_activities = off' },
  { name: 'a pooler', pooled: true },
  { name: 'a pooler and SET role', pooled: true, settings: 'SET role = GROUP' },
];

test.concurrent.each([...SERVERS, { name: 'no connection to spare', settings: 'CONNECTION LIMIT 1' }])(
  'with $name, a slow statement runs to its end, under whatever application_name',
  (server) =>
    withDatabase(server, async (db: Database) => {
      const rename = `SET LOCAL application_name = 'order-timeout - 10.0.0.7:4711'`;
      expect(await slowStatement(db, 4, rename)).toEqual([{ done: 1 }]);
    }),
);

test.concurrent('a slow statement runs to its end while no new connection is answered', () =>
  withDatabase({}, async (db: Database, proxy) => {
    await db.run('SELECT');
    let first;
    proxy.intercept((_chunk, _from, link) => (link === (first ??= link) ? undefined : 'drop'));
    expect(await slowStatement(db, 7)).toEqual([{ done: 1 }]);
  }),
);

test.concurrent.each(SERVERS)(
  'with $name, a half-open link is given up long before the time limit',
  (server) =>
    withDatabase(server, async (db: Database, proxy) => {
      let failure;
      const cutOff = db.transaction(async (tx) => {
        proxy.blackhole();
        await proxy.restore();
        await tx.run('SELECT');
      });
      cutOff.catch((error) => (failure = error));

      await eventually(() => failure !== undefined, 30_000);
      expect(isUnavailable(failure)).toBe(true);
      expect(await db.rows('SELECT 1 AS done')).toEqual([{ done: 1 }]);
    }),
);

test.concurrent('a half-open link is given up while a statement beside it runs on', () =>
  withDatabase({}, async (db: Database, proxy) => {
    const holder = await env.connect();
    await holder.query('SELECT pg_advisory_lock(1)');
    const healthy = db.rows('SELECT 1 AS done FROM pg_advisory_xact_lock(1)');
    proxy.intercept((chunk, _from, link) => chunk.includes('cut off') && link.silence());

    await expect(db.run(`SELECT 'cut off'`)).rejects.toThrow('no answer from the database');
    await holder.end();
    expect(await healthy).toEqual([{ done: 1 }]);
  }),
);

test.concurrent('where Postgres is out of reach, a transaction that has not begun is given up', () =>
  withDatabase({}, async (db: Database, proxy) => {
    await db.run('SELECT');
    proxy.blackhole();
    await expect(slowStatement(db, 0)).rejects.toThrow('Connection terminated unexpectedly');
  }),
);
