import { percentile, report } from '../check/report';
import { LINK_FAULTS } from '../inject/links';
import { freezeReplica } from '../inject/replicas';
import { TOPOLOGY_FAULTS } from '../inject/topology';
import { runScenario } from '../run';
import { bundledShop } from '../shops/bundled/bundled-shop';
import { withServers } from '../stage/servers';
import { usageOf } from '../stage/usage';
import { LIGHT_LOAD } from './seeded';

const DURATION_MS = 15 * 60_000;
const MAX_GROWTH = 1.1;

/** The same two processes throughout, with faults that make them reconnect, since that is where leaks hide. */
export async function soak(seed: string): Promise<boolean> {
  const samplesMb: number[][] = [];
  const result = await withServers({}, (servers) =>
    runScenario(servers, {
      name: 'soak',
      seed,
      shop: bundledShop,
      queuesOnly: false,
      load: LIGHT_LOAD,
      faults: [...LINK_FAULTS, ...TOPOLOGY_FAULTS, freezeReplica],
      atLeast: { faults: 1, durationMs: DURATION_MS },
      calmMs: 10_000,
      afterEachFault({ replicas }) {
        replicas.forEach(({ service }, index) =>
          (samplesMb[index] ??= []).push(usageOf(service?.process.pid).residentMb),
        );
      },
    }),
  );
  const passed = report(result);
  const flat = samplesMb.map((samples, index) => {
    const size = samples.length / 3;
    const medianOfThird = (third: number) => percentile(samples.slice(third * size, (third + 1) * size), 0.5);
    const medians = [0, 1, 2].map((third) => medianOfThird(third).toFixed(0));
    console.log(
      `Replica ${index + 1}, median resident memory in each third of the run: ${medians.join(', ')} MB`,
    );
    // In the first third the heap is still finding its size.
    return medianOfThird(2) <= medianOfThird(1) * MAX_GROWTH;
  });
  return passed && flat.every(Boolean);
}
