export const ACT_KINDS = [
  'postpone',
  'unpostpone',
  'fire',
  'pause',
  'resume',
  'retry_row',
  'retry_webhook',
  'retry_events',
  'replay_parked',
  'discard_parked',
] as const;

export const ACT_VIAS = ['http', 'dashboard', 'cli', 'brake'] as const;

export const MAX_REASON_LENGTH = 1000;

/** Why and through what someone acts. */
export interface Origin {
  via: (typeof ACT_VIAS)[number];
  reason?: string | null;
  /** A request that repeats the key acts only once. The digest tells a repeat from another request. */
  idempotency?: { key: string; digest: string };
}

export interface NewAct {
  kind: (typeof ACT_KINDS)[number];
  rule?: string;
  rowId?: string;
  detail?: Act['detail'];
}

export interface Act {
  atMs: number;
  kind: NewAct['kind'];
  /** `null` where the act concerns no one rule, as a pause of all does. */
  rule: string | null;
  rowId: string | null;
  reason: string | null;
  via: Origin['via'];
  /** A postponement has `until`, which is `null` for ever. A brake's pause has `over` and `perMs`. */
  detail: Record<string, string | number | boolean | null>;
}

export type ActRefusalCode =
  | 'row_not_found'
  | 'not_eligible'
  | 'no_deadline'
  | 'not_later'
  | 'postponed'
  | 'call_under_way'
  | 'paused'
  | 'not_fired'
  | 'no_brake'
  | 'idempotency_conflict';

/** An act that the state of the row or the rule does not allow. Throwing it rolls the transaction back. */
export class ActRefusal extends Error {
  constructor(
    readonly code: ActRefusalCode,
    message: string,
  ) {
    super(message);
  }
}
