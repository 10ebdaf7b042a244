// Validates docker-compose.yml, which needs no Docker engine, and checks what the docs promise of it.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../checkout';
import { runCommand } from '../command';
import { condaEnvironment, run } from '../servers';

interface ComposeService {
  healthcheck?: object;
  environment: Record<string, string>;
  configs?: { source: string }[];
  ports?: { host_ip?: string; published: string; target: number }[];
  volumes?: { type: string; source: string }[];
}

interface ComposeFile {
  services: Record<string, ComposeService> & Record<'rabbitmq' | 'order-timeout', ComposeService>;
  configs: Record<string, { content: string }>;
}

const VARIABLES = {
  API_TOKEN: 'token',
  POSTGRES_PASSWORD: 'password',
  RABBITMQ_PASSWORD: 'password',
  RABBITMQ_MANAGEMENT_PORT: '25000',
};

/** The dashboard's links come from the URL that the service itself calls. */
function checkManagementPort({ services, configs }: ComposeFile): void {
  const { port } = new URL(services['order-timeout'].environment.AMQP_MANAGEMENT_URL ?? '');
  assert.equal(port, VARIABLES.RABBITMQ_MANAGEMENT_PORT, 'The links ignore RABBITMQ_MANAGEMENT_PORT.');
  const { ports = [], configs: mounted = [] } = services.rabbitmq;
  assert.ok(
    ports.some(({ published, target }) => published === port && String(target) === port),
    'A browser cannot follow the links.',
  );
  assert.ok(
    mounted.some(({ source }) => configs[source]?.content.includes(`management.tcp.port = ${port}\n`)),
    'The broker does not listen where the links point.',
  );
}

runCommand(async () => {
  const compose = join(await condaEnvironment(['docker-compose']), 'bin/docker-compose');
  const json = await run(compose, ['--env-file', '.env.example', 'config', '--format', 'json'], {
    cwd: inCheckout(),
    env: { ...process.env, ...VARIABLES },
  });
  const file = JSON.parse(json) as ComposeFile;
  for (const [name, { healthcheck, ports = [], volumes = [] }] of Object.entries(file.services)) {
    assert.ok(healthcheck, `${name} has no health check.`);
    for (const port of ports) assert.equal(port.host_ip, '127.0.0.1', `${name} has a port beyond loopback.`);
    for (const { type, source } of volumes) {
      assert.ok(type !== 'bind' || existsSync(source), `${name} mounts ${source}, which does not exist.`);
    }
  }
  checkManagementPort(file);
  const plugins = readFileSync(inCheckout('rabbitmq/enabled_plugins'), 'utf8');
  assert.match(plugins, /rabbitmq_prometheus/, "enabled_plugins turns off the image's Prometheus plugin.");
  console.log('docker-compose.yml is valid.');
  return 0;
});
