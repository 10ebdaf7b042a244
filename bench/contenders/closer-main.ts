// The closing process of every contender but the product.
import { createRequire } from 'node:module';
import type { Addresses } from '../stage/stage';
import { openTransaction } from './by-hand';
import { fail, type Contender, type Tuning } from './contender';

export interface Assignment {
  file: string;
  name: string;
  addresses: Addresses;
  tuning: Tuning;
}

async function main({ file, name, addresses, tuning }: Assignment): Promise<void> {
  const exported = createRequire(__filename)(file) as Record<string, Contender>;
  const contender = Object.values(exported).find((candidate) => candidate.name === name.split(':')[0]);
  await contender?.work?.(addresses, await openTransaction(addresses), tuning);
  process.send?.('ready');
}

process.once('disconnect', () => process.exit());
process.once('message', (assignment: Assignment) => {
  main(assignment).catch(fail);
});
