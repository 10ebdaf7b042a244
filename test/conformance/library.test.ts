import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createService } from '../../src';
import { fireDue } from '../../src/testing';
import { inCheckout } from '../../scripts/checkout';
import { firingOf, onEachDatabase, RULE, useTables } from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  const settings = { rules: { close: RULE } };

  test('fireDue migrates, and fires what will be due', async () => {
    const [unpaid, paid] = [await shop.order({ age: 0 }), await shop.order({ age: 0, status: 1 })];
    const fireAfter = (ahead: string) => fireDue({ databaseUrl: env.databaseUrl, settings, ahead });

    expect(await fireAfter('20m')).toEqual({ fired: [], failed: [] });
    expect(await fireAfter('31m')).toEqual({
      fired: [{ rule: 'close', id: unpaid, dueAt: expect.any(Date), event: 'order.closed', data: {} }],
      failed: [],
    });
    expect(await shop.stock(`sku-${unpaid}`)).toEqual({ locked: 0, available: 2 });
    expect(await shop.status(paid)).toBe(1);
  });

  test('createService fires a row that it is told of', async () => {
    const id = await shop.order();
    const logger = { child: () => logger, info() {}, warn() {}, error() {} };
    const { databaseUrl, amqpUrl } = env;
    const service = createService({
      databaseUrl,
      amqpUrl,
      logger,
      settings: { ...settings, sweep: 'off', drain: 'off' },
    });
    await service.start();
    try {
      await service.schedule(id);
      await firingOf(env, id);
    } finally {
      await service.stop();
    }
    expect(await shop.status(id)).toBe(4);
  });

  test('an app exits by itself once it has stopped the service, or was refused', async () => {
    const script = `
      const { createService } = require('order-timeout');
      const options = JSON.parse(process.argv[1]);
      const service = createService(options);
      const unfit = createService({ ...options, settings: { rules: { a: { table: 'missing', due: 'at' } } } });
      const open = () => process.getActiveResourcesInfo().filter((kind) => /TCP/.test(kind));
      service.start().then(() => service.stop()).then(() => unfit.start()).catch(async (error) => {
        for (let tries = 0; tries < 200 && open().length > 0; tries++) await new Promise((done) => setTimeout(done, 50));
        console.log(error.name, open().length);
      });`;
    const options = JSON.stringify({ databaseUrl: env.databaseUrl, amqpUrl: env.amqpUrl, settings });
    const { stdout } = await promisify(execFile)(process.execPath, ['-e', script, options], {
      cwd: inCheckout(),
      timeout: 100_000,
    });
    expect(stdout).toMatch(/^ConfigError 0$/m);
  });
});
