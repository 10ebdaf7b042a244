import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { version } from '../../package.json';
import { condaEnvironment, freePort, run, startDaemon, temporaryFolder } from '../../scripts/servers';
import { eventually, serve, useEnvironment } from '../support';
import { readExample, sqlFromGuide } from './example';

const MANIFEST = readExample('kubernetes/order-timeout.yaml');
const folder = temporaryFolder('kubernetes');

function write(path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
  return join(folder, path);
}

describe('an API server with no nodes', () => {
  const daemons = [];
  let kubectl;
  const apply = (text) =>
    kubectl('apply', '--validate=strict', '--warnings-as-errors', '-f', write('applied.yaml', text));

  beforeAll(async () => {
    const bin = join(
      await condaEnvironment(['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd']),
      'bin',
    );
    const [store, peers, port] = [await freePort(), await freePort(), await freePort()];
    const [storeUrl, token] = [`http://127.0.0.1:${store}`, randomUUID()];
    const options = { cwd: folder, env: { HOME: folder } };
    const start = async (name, flags, probe) =>
      daemons.push(
        await startDaemon(join(bin, name), flags, {
          ...options,
          logFile: join(folder, `${name}.log`),
          probe,
        }),
      );
    const login = [
      `--server=https://127.0.0.1:${port}`,
      `--token=${token}`,
      '--certificate-authority=tls/apiserver.crt',
    ];
    kubectl = (...args) => run(join(bin, 'kubectl'), [...login, ...args], options);
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const key = write('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));

    await start(
      'etcd',
      [
        `--listen-client-urls=${storeUrl}`,
        `--advertise-client-urls=${storeUrl}`,
        `--listen-peer-urls=http://127.0.0.1:${peers}`,
      ],
      () => fetch(`${storeUrl}/health`),
    );
    await start(
      'kube-apiserver',
      [
        `--etcd-servers=${storeUrl}`,
        '--bind-address=127.0.0.1',
        '--advertise-address=127.0.0.1',
        '--endpoint-reconciler-type=none',
        `--secure-port=${port}`,
        '--cert-dir=tls',
        `--token-auth-file=${write('tokens.csv', `${token},admin,1,system:masters`)}`,
        '--service-account-issuer=test',
        `--service-account-key-file=${key}`,
        `--service-account-signing-key-file=${key}`,
        '--service-cluster-ip-range=10.0.0.0/24',
      ],
      () => kubectl('get', 'namespace', 'default'),
    );
    await kubectl('label', 'namespace', 'default', 'pod-security.kubernetes.io/warn=restricted');
  }, 1_200_000);
  afterAll(() => Promise.all(daemons.map((daemon) => daemon.end('SIGKILL'))));

  test('takes the example, under the restricted Pod Security Standard', async () => {
    expect((await apply(MANIFEST)).match(/ created$/gm)).toHaveLength(4);
  });

  test('would refuse a misspelt field, and a pod with more rights', async () => {
    await expect(apply(MANIFEST.replace('livenessProbe', 'livelinessProbe'))).rejects.toThrow(
      'livelinessProbe',
    );
    await expect(apply(MANIFEST.replace('runAsUser: 1000', 'runAsUser: 0'))).rejects.toThrow('restricted');
  });
});

describe("the container's command, outside a container", () => {
  const env = useEnvironment();
  const objects = Object.fromEntries(
    parseAllDocuments(MANIFEST).map((each) => [each.get('kind'), each.toJS()]),
  );
  const [container] = objects.Deployment.spec.template.spec.containers;
  const mount = (name) => container.volumeMounts.find((each) => each.name === name).mountPath;
  const moved = (path) => (path.startsWith('/') ? join(folder, path) : path);

  test('reads its settings and secrets, passes both probes, and closes an order', async () => {
    await env.sql(sqlFromGuide('A small shop', 'getting-started'));
    await env.sql(`INSERT INTO orders VALUES (1, 'unpaid', now() - interval '31 minutes')`);
    const secrets = { 'database-url': env.databaseUrl, 'amqp-url': env.amqpUrl, 'api-token': randomUUID() };
    for (const [name, text] of Object.entries(secrets)) write(join(mount('secrets'), name), text);
    for (const [name, text] of Object.entries(objects.ConfigMap.data))
      write(join(mount('settings'), name), text);

    const service = await serve({
      args: container.args.slice(1).map(moved),
      env: Object.fromEntries(container.env.map(({ name, value }) => [name, moved(value)])),
    });

    for (const { httpGet } of [container.livenessProbe, container.readinessProbe])
      expect((await service.request('GET', httpGet.path, undefined, { host: '10.0.0.7:3000' })).status).toBe(
        200,
      );
    expect((await service.request('GET', '/v1/status')).status).toBe(401);
    await eventually(async () =>
      expect(await env.sql('SELECT status FROM orders')).toEqual([{ status: 'closed' }]),
    );
    expect(await service.stop()).toBe(0);
    expect(container.image).toBe(`order-timeout:${version}`);
  });
});
