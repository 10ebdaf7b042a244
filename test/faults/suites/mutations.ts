import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { transformSync } from '@swc/core';
import { inCheckout } from '../../../scripts/checkout';
import { CLI, temporaryFolder } from '../../../scripts/servers';
import { brokenGuarantees, report } from '../check/report';
import { killEveryReplica } from '../inject/replicas';
import { runScenario } from '../run';
import { bundledShop } from '../shops/bundled/bundled-shop';
import { OWN_SHOP_LOAD, ownShop } from '../shops/own/own-shop';
import { withServers, type Servers } from '../stage/servers';
import { CORE_MUTATIONS, FURTHER_MUTATIONS, type Edit, type Mutation } from './mutation-list';
import { LIGHT_LOAD } from './seeded';

/** A mutant often never recovers, and need not be waited for as long. */
const MUTANT_PATIENCE_MS = 20_000;

/** Copies the build, applies the edits there, and returns the copy's command. */
function buildScratchCopy(edits: Edit[]): string {
  const folder = temporaryFolder('mutant');
  for (const name of ['src', 'dist', 'prisma', 'package.json']) {
    cpSync(inCheckout(name), join(folder, name), { recursive: true });
  }
  symlinkSync(inCheckout('node_modules'), join(folder, 'node_modules'));
  for (const { file, find, replace } of edits) {
    const edited = readFileSync(join(folder, file), 'utf8').replace(find, replace);
    writeFileSync(join(folder, file), edited);
    if (!file.endsWith('.ts')) continue;
    const { code } = transformSync(edited, {
      jsc: { target: 'es2023', parser: { syntax: 'typescript' } },
      module: { type: 'commonjs' },
    });
    writeFileSync(join(folder, file.replace(/^src(.*)ts$/, 'dist$1js')), code);
  }
  return join(folder, relative(inCheckout(), CLI));
}

function runCopy(
  servers: Servers,
  seed: string,
  name: string,
  mutation: Omit<Mutation, 'without' | 'shows'>,
) {
  const { edits, action, fault, times = 1 } = mutation;
  return runScenario(servers, {
    name,
    seed,
    command: [process.execPath, buildScratchCopy(edits)],
    shop: action ? ownShop(action) : bundledShop,
    queuesOnly: !action,
    load: action ? OWN_SHOP_LOAD : LIGHT_LOAD,
    faults: [fault],
    atLeast: { faults: times },
    patienceMs: edits.length > 0 ? MUTANT_PATIENCE_MS : undefined,
  });
}

async function isCaught(servers: Servers, seed: string, mutation: Mutation): Promise<boolean> {
  const { without, shows } = mutation;
  const result = await runCopy(servers, seed, `without ${without}`, mutation);
  const broken = brokenGuarantees(result);
  const caught = shows.every((kind) => broken.includes(kind));
  const counts = broken.map((kind) => `${result.violations[kind]?.length} ${kind}`).join(', ');
  console.log(
    `\n== Without ${without}: ${caught ? 'caught' : `NOT CAUGHT as ${shows.join(', ')}`} (${counts})`,
  );
  return caught;
}

/** Shows that the checker can fail. An unedited copy goes through the same run, and must pass. */
export function mutations(seed: string): Promise<boolean> {
  for (const { file, find } of [...CORE_MUTATIONS, ...FURTHER_MUTATIONS].flatMap(({ edits }) => edits)) {
    if (!find.test(readFileSync(inCheckout(file), 'utf8')))
      throw new Error(`${file} no longer matches ${find}. Update mutation-list.ts.`);
  }
  return withServers({}, async (servers) => {
    const passed = [
      report(await runCopy(servers, seed, 'unedited copy', { edits: [], fault: killEveryReplica })),
    ];
    for (const mutation of CORE_MUTATIONS) passed.push(await isCaught(servers, seed, mutation));
    return passed.every(Boolean);
  });
}

export async function furtherMutations(seed: string): Promise<boolean> {
  const passed: boolean[] = [];
  for (const kind of ['postgres', 'mysql'] as const) {
    await withServers({ kind }, async (servers) => {
      for (const mutation of FURTHER_MUTATIONS.filter((each) => (each.kind ?? 'postgres') === kind))
        passed.push(await isCaught(servers, seed, mutation));
    });
  }
  return passed.every(Boolean);
}
