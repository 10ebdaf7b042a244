import type { CallSettings } from '../../config/call-settings';
import type { RuleSettings } from '../../config/settings';
import type { Column, Table } from '../catalog';
import type { Dialect } from '../dialect';
import type { OwnTables } from '../own-tables';
import type { Deadline } from './deadline';
import type { RowId } from './row-id';

/** A rule as written: by a user in the settings file, or by us as a preset over our own tables. */
export interface RuleDefinition extends RuleSettings {
  preset?: {
    /** Its rows are committed before their wake-up is published, so a missing one was deleted. */
    missingMeansDeleted?: boolean;
    /** Each row names its own event, and carries its data. */
    eventColumns?: { type: string; data: string };
  };
}

/** A table with its name as SQL. The table has no alias, so that a subquery in `when` can name it. */
export interface BoundTable extends Table {
  sql: string;
  dialect: Dialect;
}

export interface BoundColumn extends Column {
  /** With its table's name. */
  sql: string;
}

/** A rule resolved against the database. Its strings are SQL, ready to embed. */
export interface Rule {
  name: string;
  definition: RuleDefinition;
  own: OwnTables;
  dialect: Dialect;
  table: BoundTable;
  id: RowId;
  deadline: Deadline;
  /** `null` is the database's own zone. */
  zone: string | null;
  when: string;
  /** The part of `when` that no row can make raise. */
  plainWhen: string;
  action: Action;
  /** The rule's `data` as JSON text, where it has any. */
  data?: string;
  /** A change to the table may run a trigger, which can lock or undo anything. */
  triggered: boolean;
  releases: Release[];
  followUps: FollowUp[];
  /** How many of them can run before the release with the same result. */
  followUpsBeforeRelease: number;
}

/** What firing does to a row. */
export type Action =
  /** Changes it so that it no longer meets `when`. */
  | { type: 'set'; assignments: string }
  /** Leaves it as it is, and keeps a marker so that the rule fires once for each deadline. */
  | { type: 'notify' }
  /** Has the shop's own code change it, until it meets `done`. */
  | { type: 'call'; call: CallSettings; done: string };

export type CallRule = Rule & { action: { type: 'call' } };

export function isCallRule(rule: Rule): rule is CallRule {
  return rule.action.type === 'call';
}

export interface Release {
  /** For a query, `sql` is its alias. */
  lines: BoundTable;
  /** The lines as an item of FROM. */
  from: string;
  /** The rule's table and key. */
  orders: Pick<Rule, 'table' | 'id'>;
  /** A line belongs to the order with which all these pairs are equal. */
  join: JoinPart[];
  where?: string;
  quantity: string;
  stock: BoundTable;
  /** In the order in which stock rows are locked. */
  key: KeyPart[];
  /** Over the stock row, whose alias is `stock`. */
  stockWhere?: string;
  subtract?: string;
  belowZero: 'note' | 'zero' | 'fail';
  add?: string;
  /** The digits after the point that the counters keep, where a quantity can have more. */
  scale?: number;
  set?: string;
}

export interface JoinPart {
  line: BoundColumn;
  order: BoundColumn;
}

export interface KeyPart {
  name: string;
  stockColumn: string;
  lineColumn: string;
  type: string;
  equals: string;
  /** A line without a warehouse, say, belongs to the stock row without one. */
  nullMatches: boolean;
}

/** One statement of `then`. */
export interface FollowUp {
  sql: string;
  takesIds: boolean;
}

export function tableLabel({ schema, name }: Pick<Table, 'schema' | 'name'>): string {
  return schema ? `${schema}.${name}` : name;
}
