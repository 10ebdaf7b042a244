import { burst, burstVariants, largeBurst } from './burst';
import { call } from './call';
import { checkouts } from './checkouts';
import { contention } from './contention';
import { crash } from './crash';
import { idle } from './idle';
import { mysql } from './mysql';
import { scheduling } from './scheduling';
import { steady } from './steady';
import { waiting } from './waiting';
import type { Bench } from './workload';

/** In the order in which they run. */
export const WORKLOADS: Record<string, (bench: Bench) => Promise<void>> = {
  burst,
  steady,
  checkouts,
  contention,
  scheduling,
  crash,
  call,
  mysql,
  idle,
  waiting,
  variants: burstVariants,
  large: largeBurst,
};
