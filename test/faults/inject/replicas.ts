import { setTimeout as sleep } from 'node:timers/promises';
import { debianPackages, run, startProxy } from '../../../scripts/servers';
import { briefOutage, inMidBatch, type Fault, type Scene } from './fault';

export const killEveryReplica: Fault = {
  name: 'kill -9 every replica in mid-batch',
  async inject(scene) {
    const { replicas } = scene.stage;
    await inMidBatch(scene, () => Promise.all(replicas.map((replica) => replica.kill())));
    await Promise.all(replicas.map((replica) => replica.start()));
  },
};

/** They die with events that they have published, and that never arrived. */
export const killWhileBrokerIsSilent: Fault = {
  name: 'kill -9 every replica while RabbitMQ is silent',
  async inject(scene) {
    const { replicas, brokerProxies } = scene.stage;
    await inMidBatch(scene, () => brokerProxies.forEach((proxy) => proxy.blackhole()));
    await sleep(2000);
    await Promise.all(replicas.map((replica) => replica.kill()));
    await Promise.all(brokerProxies.map((proxy) => proxy.restore()));
    await Promise.all(replicas.map((replica) => replica.start()));
  },
};

export const freezeReplica: Fault = {
  name: 'freeze a replica in mid-batch',
  cutsOffReplica: true,
  async inject(scene) {
    const replica = scene.random.pick(scene.stage.replicas);
    await inMidBatch(scene, () => {
      replica.signal('SIGSTOP');
    });
    await sleep(scene.random.between(1000, 7000));
    replica.signal('SIGCONT');
  },
};

/** The clock stays wrong until another fault replaces the process. */
function skewClock(offset: '+1h' | '-1h'): Fault {
  return {
    name: `replica clock ${offset}`,
    async inject({ stage, random }) {
      await debianPackages(['libfaketime']);
      const library = /^.*libfaketimeMT\.so\.1$/m.exec(await run('dpkg-query', ['-L', 'libfaketime']))?.[0];
      const replica = random.pick(stage.replicas);
      await replica.stop();
      await replica.start({ LD_PRELOAD: library, FAKETIME: offset, FAKETIME_DONT_FAKE_MONOTONIC: '1' });
      const date = (await replica.service?.request('GET', '/healthz'))?.headers.date;
      if (Math.round((Date.parse(String(date)) - Date.now()) / 3_600_000) !== parseInt(offset)) {
        throw new Error(`libfaketime did not move the replica's clock by ${offset}: it says ${date}.`);
      }
    },
  };
}

async function stopWhileConnecting({ stage, random }: Scene): Promise<void> {
  const silent = await startProxy(stage.broker.url);
  silent.blackhole();
  const newcomer = stage.createReplica();
  await newcomer.start({ AMQP_URL: silent.url });
  await sleep(random.between(0, 500));
  await newcomer.stop();
  await silent.close();
}

export const REPLICA_FAULTS: Fault[] = [
  {
    name: 'kill -9 a replica',
    async inject({ stage, random }) {
      const replica = random.pick(stage.replicas);
      await replica.kill();
      await briefOutage(random);
      await replica.start();
    },
  },
  killEveryReplica,
  {
    name: 'SIGTERM in mid-batch',
    async inject(scene) {
      const replica = scene.random.pick(scene.stage.replicas);
      await inMidBatch(scene, () => replica.stop());
      await replica.start();
    },
  },
  { name: 'SIGTERM while connecting', inject: stopWhileConnecting },
  freezeReplica,
  skewClock('+1h'),
  skewClock('-1h'),
];
