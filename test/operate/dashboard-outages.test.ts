import { run, startPostgres, startRabbit, type Postgres, type Rabbit } from '../../scripts/servers';
import { cli, eventually, serve } from '../support';
import { expectReadable, lookUp, shows, useBrowser } from './browser';

const ON_TIME = 'Orders are closing on time';

const open = useBrowser();
let postgres: Postgres;
let rabbit: Rabbit;
const services = [];

beforeAll(async () => {
  [postgres, rabbit] = await Promise.all([startPostgres({ settings: { fsync: 'off' } }), startRabbit()]);
}, 300_000);
afterEach(() => Promise.all(services.splice(0).map((service) => service.stop())));
afterAll(() => Promise.all([postgres?.kill(), rabbit?.kill()]));

async function start(config = {}) {
  const service = await serve({
    config: { shop: {}, ...config },
    env: { DATABASE_URL: postgres.url, AMQP_URL: rabbit.url },
  });
  services.push(service);
  return service;
}

const statusSays = (headline: RegExp, config = {}) =>
  eventually(async () => {
    const env = { DATABASE_URL: postgres.url, AMQP_URL: rabbit.url };
    expect(await cli(['status'], { config: { shop: {}, ...config }, env })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(headline),
    });
  }, 40_000);

async function watch(service) {
  const { page, seen } = await open(service.url);
  const verdict = page.locator('#verdict');
  await shows(verdict, ON_TIME);
  /** How long the page takes is printed on request and not asserted, because it depends on the machine's load. */
  async function says(name: string, tone: string, text: RegExp) {
    const startMs = performance.now();
    await shows(verdict, text);
    if (process.env.SCREENSHOTS) console.log(`${name}: ${Math.round(performance.now() - startMs)} ms`);
    await shows(page.locator(`#verdict[data-tone=${tone}]`), text);
    await expectReadable(page, name);
    expect(seen.errors).toEqual([]);
  }
  const recovers = () => eventually(async () => (await verdict.getAttribute('data-tone')) === 'good', 90_000);
  return { page, verdict, says, recovers };
}

async function whileFrozen(pid: number, work: () => Promise<unknown>) {
  process.kill(pid, 'SIGSTOP');
  // Each connection to Postgres is a process of its own.
  const children = await run('sh', ['-c', 'pgrep -P "$0" || true', String(pid)]);
  const signalChildren = (signal: string) =>
    run('sh', ['-c', `kill -s ${signal} "$@" || true`, 'sh', ...children.split('\n').filter(Boolean)]);
  await signalChildren('STOP');
  try {
    await work();
  } finally {
    await signalChildren('CONT');
    process.kill(pid, 'SIGCONT');
  }
}

test('a frozen or killed service: the page says so, with the age of its figures and what to run', async () => {
  const service = await start();
  const { page, verdict, says, recovers } = await watch(service);
  const silent =
    /^The service does not answer[^]*may not be closing[^]*order-timeout status[^]*figures below are from .*\d\d:\d\d:\d\d/;

  await whileFrozen(service.process.pid, async () => {
    await says('service-frozen', 'bad', silent);
    await statusSays(/^Nothing can close: no replica is running/);
  });
  await recovers();

  service.process.kill('SIGKILL');
  await says('service-killed', 'bad', silent);
  expect(await page.title()).toMatch('The service does not answer');
  expect(await page.locator('#view .good').count()).toBe(0);
  await page.getByRole('button', { name: '中文' }).click();
  await shows(verdict, /^服务没有响应/);
  await lookUp(page, 'A-1');
  await shows(page.locator('#view'), '服务没有响应');
});

test("by the page's own clock, green does not outlive five seconds of silence", async () => {
  const service = await start();
  const { page } = await open('about:blank');
  await page.clock.install();
  await page.goto(service.url);
  await shows(page.locator('#verdict'), ON_TIME);

  await whileFrozen(service.process.pid, async () => {
    await page.clock.pauseAt((await page.evaluate('Date.now()')) + 5000);
    await page.clock.runFor(1);
    expect(await page.locator('#verdict').getAttribute('data-tone')).not.toBe('good');
  });
});

test('a frozen or stopped database: nothing can close, and what to check', async () => {
  const { page, verdict, says, recovers } = await watch(await start());
  const down = /^Nothing can close: the database does not answer[^]*DATABASE_URL[^]*figures below are from/;

  await whileFrozen(postgres.pid, () => says('database-frozen', 'bad', down));
  await recovers();

  await postgres.stop();
  try {
    await says('database-stopped', 'bad', down);
    await statusSays(/^Nothing can close: the database does not answer/);
    await page.reload();
    await shows(verdict, /^Nothing can close/);
    expect(await page.locator('body').innerText()).not.toMatch('safe to send');
  } finally {
    await postgres.start();
  }
  await recovers();
});

test('a frozen or stopped broker: red and said once without the sweep, and a warning with it', async () => {
  const [unswept, swept] = [await watch(await start({ sweep: 'off' })), await watch(await start())];
  const bothSay = (name: string) =>
    Promise.all([
      unswept.says(
        `${name}-no-sweep`,
        'bad',
        /^Nothing can close: no wake-ups come from RabbitMQ[^]*AMQP_URL/,
      ),
      swept.says(name, 'warn', /^Orders close a few seconds late[^]*AMQP_URL/),
    ]);

  await whileFrozen(rabbit.pid, () => bothSay('broker-frozen'));
  await Promise.all([unswept.recovers(), swept.recovers()]);

  await rabbit.kill();
  await bothSay('broker-killed');
  await statusSays(/^Nothing can close: no wake-ups come from RabbitMQ/, { sweep: 'off' });
  expect(await unswept.page.locator('.problems li').count()).toBe(0);
}, 240_000);
