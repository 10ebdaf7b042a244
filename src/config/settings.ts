import type { CallSettings } from './call-settings';

/** The settings file after validation: defaults filled in, durations in milliseconds. */
export interface Settings {
  /** Keeps this installation's schema, exchanges and queues apart from those of others. */
  namespace?: string;
  /** Wait queues beyond the standard ones. */
  timeoutsMs: number[];
  /** `null` where the sweep is off. */
  sweepMs: number | null;
  drain: boolean;
  /** `broker: off`. */
  brokerOff?: boolean;
  retentionMs: number;
  /** `null` where the bundled shop is off. */
  shop: ShopSettings | null;
  webhooks: WebhookSettings[];
  /** In the order of the file. */
  rules: RuleSettings[];
  defaultTable?: string;
  /** Where a message holds the id: the paths to try, each as its keys. */
  messageId?: string[][];
  /** The settings file, where the bundled shop runs only because the file or its `rules` is empty. */
  emptyFile?: string;
}

export interface ShopSettings {
  timeoutMs: number;
  graceMs: number;
  remindBeforeMs?: number;
  latePayment: 'refund' | 'revive';
  brake?: BrakeSettings;
  confirm?: Endpoint;
}

export interface Endpoint {
  url: string;
  /** One, or several with spaces between them. */
  secret: string;
}

export interface WebhookSettings extends Endpoint {
  /** Stands for the endpoint in rows, logs and metrics, because a URL may hold a secret. */
  name: string;
  contentType?: 'application/json' | 'application/cloudevents+json';
  /** Absent means every event. */
  events?: string[];
}

/** Table and column names are as the user typed them; `rules/` resolves them against the database. */
export interface RuleSettings {
  name: string;
  table: string;
  /** One column, or the several of a key. */
  id: string | string[];
  due: DueSettings;
  when?: string;
  set?: string;
  release: ReleaseSettings[];
  then: string[];
  /** From `call` or `handler`. It comes with `done`, and without `set`. */
  call?: CallSettings;
  done?: string;
  event?: string;
  /** SQL over the row, by name. */
  data?: Record<string, string>;
  since?: Date;
  latePayment?: LatePaymentSettings;
  brake?: BrakeSettings;
  confirm?: Endpoint;
}

export interface BrakeSettings {
  over: number;
  perMs: number;
}

export interface LatePaymentSettings {
  when: string;
  event: string;
  withinMs: number;
}

export interface DueSettings {
  /** Either this or `sql` is present. */
  column?: string;
  sql?: string;
  /** Positive for `after`, negative for `before`. Zero where `offset` is present. */
  offsetMs: number;
  offset?: SqlOffset;
  zone?: string;
  unit?: 's' | 'ms';
}

/** An `after` or `before` that SQL gives. */
export interface SqlOffset {
  direction: 'after' | 'before';
  sql: string;
  /** Absent where the SQL gives an interval. */
  unit?: 'ms' | 's' | 'm' | 'h' | 'd';
}

export interface ReleaseSettings {
  /** A table, a view or a query. */
  from: string | { sql: string };
  /** A line column, or line column to order column. */
  order: string | Record<string, string>;
  where?: string;
  /** A column of `from`, or a constant where a line always holds that many units. */
  quantity: string | number;
  to: string;
  /** Stock column to line column. */
  match: Record<string, string>;
  stockWhere?: string;
  subtract?: string;
  /** What happens where `subtract` would pass zero. Absent means `note`. */
  belowZero?: 'note' | 'zero' | 'fail';
  add?: string;
  /** Further assignments on each stock row. */
  set?: string;
}
