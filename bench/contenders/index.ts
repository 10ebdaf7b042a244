import { bullmq } from './bullmq';
import type { Contender } from './contender';
import { graphileWorker } from './graphile-worker';
import { limit } from './limit';
import { orderTimeout, orderTimeoutInBulk } from './order-timeout';
import { pgBoss } from './pg-boss';
import { polling } from './polling';

export const CONTENDERS: Contender[] = [
  orderTimeout,
  orderTimeoutInBulk,
  pgBoss,
  graphileWorker,
  bullmq,
  polling,
  limit,
];

/** Reads a name, or a variant with other settings such as `pg-boss:batchSize=500:workers=2`. */
export function findContender(text: string): Contender {
  const [name, ...settings] = text.split(':');
  const contender = CONTENDERS.find((candidate) => candidate.name === name);
  if (!contender) {
    throw new Error(
      `"${text}" is no contender. Choose from: ${CONTENDERS.map((known) => known.name).join('; ')}.`,
    );
  }
  const changes = Object.fromEntries(settings.map((setting) => readSetting(contender, setting)));
  return {
    ...contender,
    name: text,
    tuning: { ...contender.tuning, ...changes },
    steadyTuning: { ...contender.steadyTuning, ...changes },
  };
}

function readSetting({ name, tuning }: Contender, setting: string): [string, number] {
  const [, knob = '', value] = /^(\w+)=([1-9]\d*)$/.exec(setting) ?? [];
  if (knob in tuning) return [knob, Number(value)];
  const knobs = Object.keys(tuning).map((known) => `${known}=N`);
  throw new Error(`"${setting}" is no setting of ${name}. It takes ${knobs.join(', ') || 'none'}.`);
}
