import { Link } from '../../src/broker/link';
import { brokerNames } from '../../src/broker/names';
import { declareTopology, topology } from '../../src/broker/topology';
import { WaitQueues } from '../../src/broker/wait-queues';
import { checkManagement } from '../../src/admin/doctor/check-management';
import { eventually, useEnvironment } from '../support';

const env = useEnvironment();

const check = (url = env.managementUrl) => checkManagement(url, [env.amqpUrl], brokerNames(undefined));
const warnings = async () => (await check()).filter(({ level }) => level !== 'ok');

function setPolicy(kind: string, name: string, definition: object, pattern = '.*') {
  return env.management(`/api/${kind}/${env.vhost}/${name}`, {
    method: 'PUT',
    body: { pattern, definition, 'apply-to': 'queues' },
  });
}

// No service runs here, because it would mend the binding that a test takes away.
beforeAll(async () => {
  const link = new Link([env.amqpUrl], { name: 'test' });
  await eventually(() => link.connected);
  await declareTopology(link, topology(link.names, new WaitQueues([])));
  await link.close();
});

test('a policy that changes nothing of ours is no finding', async () => {
  await setPolicy('policies', 'harmless', { overflow: 'reject-publish', 'message-ttl': 1e12 }, 'wait');
  await eventually(async () =>
    expect(await env.management(`/api/queues/${env.vhost}/order-timeout.wait.1h`)).toMatchObject({
      policy: 'harmless',
    }),
  );

  expect(await check()).toMatchObject([
    { level: 'ok', message: 'no policy overrides the queues.' },
    { level: 'ok', message: 'no dead letters are stuck.' },
  ]);
  await env.management(`/api/policies/${env.vhost}/harmless`, { method: 'DELETE' });
});

test("no limit on deliveries, and a hosted broker's cap on length, are no findings", async () => {
  const definition = { 'delivery-limit': -1, 'max-length': 8_000_000, overflow: 'reject-publish' };
  await setPolicy('policies', 'hosted', definition);
  await eventually(async () =>
    expect(await env.management(`/api/queues/${env.vhost}/order-timeout.close`)).toMatchObject({
      effective_policy_definition: definition,
    }),
  );

  expect(await warnings()).toEqual([]);
  await env.management(`/api/policies/${env.vhost}/hosted`, { method: 'DELETE' });
});

test('doctor names a policy and an operator policy, each with what it does and its fix', async () => {
  await setPolicy('policies', 'broad', { 'message-ttl': 60_000, overflow: 'drop-head' });
  await setPolicy('operator-policies', 'cap', { 'max-length': 20_000 }, 'close|parked');

  await eventually(async () =>
    expect((await warnings()).sort((a, b) => a.message.localeCompare(b.message))).toMatchObject([
      {
        message: expect.stringMatching(
          /^the operator policy "cap" overrides order-timeout.close: max-length = 20000,[^;]*$/,
        ),
        fix: expect.stringContaining(`rabbitmqctl clear_operator_policy -p ${env.vhost} cap`),
      },
      {
        message: expect.stringMatching(
          /^the policy "broad" overrides .* 18 more .*message-ttl = 60000.*overflow = drop-head/,
        ),
        fix: expect.stringContaining(`rabbitmqctl clear_policy -p ${env.vhost} broad`),
      },
    ]),
  );
  expect((await env.cli(['doctor'], { env: { AMQP_MANAGEMENT_URL: env.managementUrl } })).stdout).toContain(
    'the policy "broad"',
  );
  await env.management(`/api/policies/${env.vhost}/broad`, { method: 'DELETE' });
  await env.management(`/api/operator-policies/${env.vhost}/cap`, { method: 'DELETE' });
});

test('a refused login is a warning that shows no password', async () => {
  const findings = await check(Object.assign(new URL(env.managementUrl), { password: 'not-the-one' }).href);

  expect(findings).toMatchObject([{ level: 'warning', message: expect.stringContaining('401') }]);
  expect(JSON.stringify(findings)).not.toContain('not-the-one');
});

test('dead letters with nowhere to go are found', async () => {
  await env.channel.unbindQueue('order-timeout.close', 'order-timeout.expired', '');
  await Promise.all([env.publish('a', '1s'), env.publish('b', '1s')]);

  await eventually(
    async () =>
      expect(await warnings()).toMatchObject([
        {
          message: 'dead letters are stuck: 2 in order-timeout.wait.1s.',
          fix: expect.stringContaining('bound to'),
        },
      ]),
    60_000,
  );
});
