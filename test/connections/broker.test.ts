import { callManagement, createVhost, freePort, startRabbit } from '../../scripts/servers';
import { checkManagement } from '../../src/admin/doctor/check-management';
import { createPublisher } from '../../src/broker/client';
import { brokerNames } from '../../src/broker/names';
import { eventually, sleep, startProxy, useEnvironment } from '../support';
import { makeCertificates } from './certificates';
import { closesAnOrder } from './outcomes';

const env = useEnvironment();
const file = makeCertificates();
const [CA, CLIENT] = [
  `cacertfile=${file('ca.pem')}`,
  `certfile=${file('closer.pem')}&keyfile=${file('closer.key')}`,
];
const PASSWORD = 'pässwörd-密码%';
let rabbit, tlsPort;

const manage = (path, body) => callManagement(rabbit.managementUrl, path, body && { method: 'PUT', body });
const url = (search, parts = {}) => Object.assign(new URL(rabbit.url), { search, ...parts }).href;
const tlsUrl = (search, parts = {}) => url(search, { port: tlsPort, ...parts }).replace('amqp:', 'amqps:');

async function schedule(amqpUrl, confirmTimeoutMs = 20_000) {
  const publisher = createPublisher({ url: amqpUrl, confirmTimeoutMs });
  await publisher.schedule('A-1', { timeout: '1h' }).finally(() => publisher.close());
}

beforeAll(async () => {
  tlsPort = await freePort();
  rabbit = await startRabbit({
    plugins: ['rabbitmq_auth_mechanism_ssl'],
    settings: {
      'listeners.ssl.default': `127.0.0.1:${tlsPort}`,
      'ssl_options.cacertfile': file('ca.pem'),
      'ssl_options.certfile': file('server.pem'),
      'ssl_options.keyfile': file('server.key'),
      'ssl_options.verify': 'verify_peer',
      'ssl_options.fail_if_no_peer_cert': 'true',
      'auth_mechanisms.1': 'PLAIN',
      'auth_mechanisms.2': 'EXTERNAL',
      ssl_cert_login_from: 'common_name',
      'management_agent.disable_metrics_collector': 'true',
    },
  });
  await manage('users/closer', { password: PASSWORD, tags: '' });
  await manage('permissions/%2F/closer', { configure: '.*', write: '.*', read: '.*' });
}, 240_000);
afterAll(() => rabbit?.kill());

test('a wake-up closes an order over TLS, with a private CA and a client certificate', () =>
  closesAnOrder({ DATABASE_URL: env.databaseUrl, AMQP_URL: tlsUrl(`${CA}&${CLIENT}`) }));

test.each([
  ['a private CA and a client certificate', () => tlsUrl(`${CA}&${CLIENT}`)],
  [
    'a certificate as the login',
    () => tlsUrl(`${CA}&${CLIENT}&auth_mechanism=external`, { username: '', password: '' }),
  ],
  ['a password that is not ASCII', () => url('').replace(/\/\/.*@/, `//closer:${PASSWORD}@`)],
  ['that password, escaped', () => url('', { username: 'closer', password: encodeURIComponent(PASSWORD) })],
])('the client publishes with %s', (_name, urlOf) => expect(schedule(urlOf())).resolves.toBeUndefined());

test.each([
  ['an unknown CA', () => tlsUrl(CLIENT), /unknown CA.*cacertfile=FILE/s],
  ['another name', () => tlsUrl(`${CA}&${CLIENT}`, { hostname: 'localhost' }), /for another name/],
  ['no client certificate', () => tlsUrl(CA), /certfile=FILE&keyfile=FILE/],
  ['a missing file', () => tlsUrl(`cacertfile=${file('none.pem')}`), /cacertfile cannot be read.*none\.pem/],
])('with %s, the client and doctor name the fix', async (_name, urlOf, said) => {
  await expect(schedule(urlOf(), 3000)).rejects.toThrow(said);
  const { stdout } = await env.cli(['doctor'], { env: { AMQP_URL: urlOf() } });
  expect(stdout).toMatch(said);
  expect(stdout).not.toContain('that RabbitMQ is running');
});

test('a frameMax that the broker refuses is named', async () => {
  // Every version refuses this one. From 4.1 on, 4096 fails in the same way.
  const { stdout } = await env.cli(['doctor'], { env: { AMQP_URL: url('frameMax=2048') } });
  expect(stdout).toMatch(/refuses frameMax=2048.*raise it to 8192/s);
});

test('without the metrics collector, doctor cannot tell whether dead letters are stuck', async () => {
  expect(await checkManagement(rabbit.managementUrl, [rabbit.url], brokerNames(undefined))).toContainEqual(
    expect.objectContaining({ level: 'warning', message: expect.stringMatching(/^cannot tell/) }),
  );
});

test('a vhost with too low a max-queues: the number that is named is enough', async () => {
  const vhost = await createVhost(rabbit);
  await manage(`vhost-limits/${vhost.name}/max-queues`, { value: 10 });
  const service = await env.serve({ env: { AMQP_URL: vhost.url }, ready: false });
  const said = /max-queues is 10, and order-timeout needs (\d+) queues/;
  await eventually(() => expect(service.output()).toMatch(said));

  await manage(`vhost-limits/${vhost.name}/max-queues`, { value: Number(said.exec(service.output())[1]) });
  await eventually(async () => expect((await service.request('GET', '/readyz')).status).toBe(200));
  expect((await service.request('GET', '/v1/parked')).status).toBe(200);
  await service.stop();
});

test('an idle replica does not bind its queues again and again', async () => {
  const proxy = await startProxy(rabbit.url);
  let sent = '';
  proxy.intercept((chunk, from) => {
    if (from === 'client') sent += chunk.toString('latin1');
  });
  const count = (method) => sent.split(method).length - 1;
  const service = await env.serve({ env: { AMQP_URL: proxy.url } });
  await sleep(3000);
  const [binds, declares] = [count(QUEUE_BIND), count(QUEUE_DECLARE)];
  await eventually(() => expect(count(QUEUE_DECLARE) - declares).toBeGreaterThan(120));

  expect(binds).toBeGreaterThan(10);
  expect(count(QUEUE_BIND) - binds).toBeLessThanOrEqual(2);
  await service.stop();
  await proxy.close();
});

/** The class and method numbers, and the reserved field after them. */
const [QUEUE_DECLARE, QUEUE_BIND] = ['\x00\x32\x00\x0a\x00\x00', '\x00\x32\x00\x14\x00\x00'];
