// The settings file's shape, as the library's users write it in code. These types are public, so this file
// imports nothing. The values are checked by the schema of the file.

/** A number and a unit: `500ms`, `90s`, `30m`, `1h30m`, `7d` or `PT30M`. */
export type Duration = string;

export type Switch = boolean | 'on' | 'off';

type OneOrMore<Item> = Item | readonly Item[];

export interface Settings {
  /** Keeps this installation's queues and tables apart from others on the same servers. */
  namespace?: string;
  /** `off` runs without RabbitMQ: the sweep fires the rules, and events go to webhooks. */
  broker?: Switch;
  /** Wait queues beyond the standard ones. */
  timeouts?: OneOrMore<Duration>;
  /** How often to look for overdue rows, or `off`. Default `5s`. */
  sweep?: Duration | boolean;
  drain?: Switch;
  /** How long history is kept. Default `30d`. */
  retention?: Duration;
  /** Where a message holds the id: a dotted path, or several to try. */
  messageId?: OneOrMore<string>;
  /** The bundled shop. It runs by itself where there are no rules. */
  shop?: ShopSettings | Switch;
  webhooks?: OneOrMore<WebhookSettings>;
  rules?: Record<string, RuleSettings>;
  /** The table that a wake-up is for when it names no rule. Needed where the rules are on several. */
  defaultTable?: string;
}

export interface RuleSettings {
  table: string;
  /** One column, or several with a unique index over them. Default `id`. */
  id?: OneOrMore<string>;
  /** The column that holds the deadline, or how to compute it. */
  due: string | DueSettings;
  /** SQL over the row. The rule fires only while it is true. */
  when?: string;
  /** SQL assignments that close the row. They must make `when` false. */
  set?: string;
  release?: OneOrMore<ReleaseSettings>;
  /** Further statements in the same transaction. `$ids` stands for the rows just changed. */
  then?: OneOrMore<string>;
  /** Closes the row through your HTTP endpoint, in place of `set`. It needs `done`. */
  call?: CallSettings;
  /** Closes the row through your own code, in place of `set`. It needs `done`. */
  handler?: Handler;
  /** With `handler`: how many calls may run at once in this process. Default 16. */
  concurrency?: number;
  /** With `handler`: when its signal is aborted. Default `15s`. */
  timeout?: Duration;
  /** SQL over the row: what it looks like once `call` or `handler` has closed it. */
  done?: string;
  event?: string;
  /** Values for events and calls: a name, and SQL over the row. */
  data?: Record<string, string>;
  /** Rows that fell due before this are left alone. */
  since?: string | Date;
  confirm?: EndpointSettings;
  latePayment?: LatePaymentSettings;
  brake?: BrakeSettings;
}

export interface DueSettings {
  column?: string;
  /** An expression over the row, in place of `column`. */
  sql?: string;
  after?: Duration | OffsetSql;
  before?: Duration | OffsetSql;
  /** The zone of a column that has none. Prisma writes `UTC`. */
  zone?: string;
  /** What a number counts since 1970. */
  unit?: 's' | 'ms';
}

/** SQL that gives an interval, or a number of `unit`. */
export interface OffsetSql {
  sql: string;
  unit?: 'ms' | 's' | 'm' | 'h' | 'd';
}

export interface ReleaseSettings {
  from: string | { sql: string };
  /** The line's column that names its order, or pairs of a line column and an order column. */
  order: string | Record<string, string>;
  where?: string;
  quantity: string | number;
  to: string;
  /** Pairs of a stock column and a line column. */
  match: Record<string, string>;
  stockWhere?: string;
  subtract?: string;
  add?: string;
  set?: string;
  belowZero?: 'note' | 'zero' | 'fail';
}

export interface CallSettings {
  /** May hold `{id}`, and `{name}` for each name in `data`. */
  url: string;
  method?: string;
  headers?: Record<string, string>;
  json?: unknown;
  form?: Record<string, string | number | boolean>;
  secret?: OneOrMore<string>;
  timeout?: Duration;
  concurrency?: number;
}

export interface HandlerCall {
  rule: string;
  /** Always text. A key of several columns is a JSON array of strings. */
  id: string;
  dueAt: Date;
  /** The values that the rule's `data` names. */
  data: Record<string, unknown>;
  /** The same for one rule, row and deadline. */
  idempotencyKey: string;
  /** Aborted at the time-out, and when the service stops. */
  signal: AbortSignal;
}

/** What it returns or throws decides nothing: the row is read again, and `done` decides. */
export type Handler = (call: HandlerCall) => unknown;

/** The rule pauses itself rather than fire for more than `over` rows within any stretch of `per`. */
export interface BrakeSettings {
  over: number;
  per: Duration;
}

export interface LatePaymentSettings {
  /** SQL over the row: what a paid one looks like. */
  when: string;
  /** Default `order.paid_after_close`. */
  event?: string;
  /** How long a row is watched after its close. Default `7d`. */
  within?: Duration;
}

export interface EndpointSettings {
  url: string;
  /** A Standard Webhooks secret, or the new and the old one while it is being replaced. */
  secret: OneOrMore<string>;
}

export interface WebhookSettings extends EndpointSettings {
  name?: string;
  /** Default `application/json`. The CloudEvents SDKs expect the other. */
  contentType?: 'application/json' | 'application/cloudevents+json';
  /** Without it, every event. */
  events?: OneOrMore<string>;
}

export interface ShopSettings {
  timeout?: Duration;
  grace?: Duration;
  remindBefore?: Duration | false;
  latePayment?: 'refund' | 'revive';
  brake?: BrakeSettings;
  confirm?: EndpointSettings;
}
