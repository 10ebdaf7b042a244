import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { Explanation } from '../admin/reports/explanation-schema';
import type { ParkedList } from '../admin/reports/parked-schema';
import type { ReplicaStatus } from '../admin/reports/status-schema';
import type { Link } from '../broker/link';
import type { Engine } from '../firing/engine';
import type { RuleSet } from '../rules/rule-set';
import type { Shop } from '../presets/shop/shop';
import type { Timers } from '../presets/timers/timers';

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

/** What the routes under /v1 work with. It exists once the service has started. */
export interface Api {
  engine: Engine;
  rules: RuleSet;
  /** Absent where the bundled shop is off. */
  shop?: Shop;
  timers: Timers;
  reports: Reports;
  /** Absent with `broker: off`. */
  link?: Link;
}

export interface Reports {
  /** See `statusReader`. */
  status(maxWaitMs?: number): Promise<Omit<ReplicaStatus, 'degraded' | 'mayAct'> | undefined>;
  explain(id: string): Promise<Explanation>;
  listParked(): Promise<ParkedList>;
}

declare module 'fastify' {
  interface FastifyRequest {
    /** The JSON body as it was sent. */
    bodyText: string;
    /** Its sender has more than the right to look. */
    mayAct: boolean;
  }
}
