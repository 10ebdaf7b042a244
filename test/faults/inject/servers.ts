import { createVhost } from '../../../scripts/servers';
import { eventually } from '../../support/waiting';
import { findRelayed } from '../check/history';
import { briefOutage, inMidBatch, type Fault, type Scene } from './fault';

function alarm(resource: string, command: string, raised: string, usual: string): Fault {
  return {
    name: `${resource} alarm`,
    async inject({ stage, random }) {
      await stage.broker.ctl(command, raised);
      const alarmed = () =>
        stage.manage('health/checks/alarms').then(
          () => false,
          (error: unknown) => String(error).includes(resource),
        );
      await eventually(alarmed);
      await briefOutage(random);
      await stage.broker.ctl(command, usual);
    },
  };
}

async function wipeBroker({ stage, random, wipedEvents }: Scene): Promise<void> {
  await stage.broker.wipe();
  await briefOutage(random);
  for (const id of await findRelayed(stage.database)) wipedEvents.add(id);
  await stage.broker.start();
  await createVhost(stage.broker, stage.vhost);
}

export const killDatabase: Fault = {
  name: 'kill -9 the database in mid-batch',
  async inject(scene) {
    const { databaseServer } = scene.stage;
    await inMidBatch(scene, () => databaseServer.kill());
    await briefOutage(scene.random);
    await databaseServer.start();
  },
};

export const SERVER_FAULTS: Fault[] = [
  killDatabase,
  {
    name: 'kill -9 RabbitMQ in mid-batch',
    async inject(scene) {
      await inMidBatch(scene, () => scene.stage.broker.kill());
      await scene.stage.broker.start();
    },
  },
  { name: 'wipe RabbitMQ clean', destroysMessages: true, inject: wipeBroker },
  alarm('memory', 'set_vm_memory_high_watermark', '0.0000001', '0.4'),
  alarm('disk', 'set_disk_free_limit', '1000000GB', '50MB'),
];
