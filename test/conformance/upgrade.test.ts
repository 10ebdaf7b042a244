import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { inCheckout } from '../../scripts/checkout';
import { eventually, onEachDatabase, startHttpMock } from './harness';

const RECORDED_DATABASE = /\borders[0-9a-f]{12}\b/g;
const path = (...parts) => inCheckout('test/upgrade/fixtures', ...parts);

describe.each(readdirSync(path()).filter((version) => existsSync(path(version, 'rules.yml'))))(
  '%s',
  (version) => {
    onEachDatabase((env) => {
      const read = (name) => readFileSync(path(version, name), 'utf8');
      const column = async (text) => (await env.sql(text)).map((row) => Object.values(row).join(' '));

      test('its admission, exemption, pause, open call and findings carry over', async () => {
        // On a connection of its own, because a dump changes the session.
        const client = await env.connect();
        const [{ server }] = await env.sql('SELECT version() AS server');
        const product = /postgres|mariadb/.exec(server.toLowerCase())?.[0] ?? 'mysql';
        // An upgrade stays in its database, whose name on MySQL is part of each stored table name.
        await client.query(read(`rules.${product}.sql`).replace(RECORDED_DATABASE, env.databaseName));
        await env.sql('UPDATE bookings SET status = 4 WHERE id = 4');
        // A rule that counted as new would refuse to start over this row.
        await env.sql(`UPDATE bookings SET created_at = ${env.ago(2 * 24 * 3600)} WHERE id = 5`);
        const shop = await startHttpMock();
        const service = await env.serve({ config: read('rules.yml'), env: { HOOK_URL: shop.url } });
        const history = () => column(`SELECT row_id, rule FROM ${env.own('history')} ORDER BY row_id, id`);
        const before = ['2 close', '2 close.late-payment', '3 close', '4 cancel'];

        await eventually(async () => expect(await history()).toEqual(before));
        expect(JSON.stringify((await service.request('GET', '/v1/status')).body.rules)).toContain(
          'Stocktaking',
        );
        await service.request('POST', '/v1/resume', { rule: 'close' });

        await eventually(async () => expect(await history()).toEqual([...before, '5 close']));
        expect(await column('SELECT id, status FROM bookings ORDER BY id')).toEqual([
          '1 0',
          '2 1',
          '3 4',
          '4 4',
          '5 4',
        ]);
        expect(await column('SELECT free FROM shows')).toEqual(['7']);
        expect(JSON.stringify((await service.request('GET', '/v1/explain?id=1')).body)).toContain(
          'Pays at the door',
        );
        expect(shop.requests).toEqual([]);
        await shop.close();
      });
    });
  },
);
