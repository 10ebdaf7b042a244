import type { Database } from '../database/database';
import type { Destinations, ReleaseWarning } from '../database/firing-values';
import type { HoldState } from '../database/generated/enums';
import type { Rule } from '../database/rule/rule';
import type { Source } from '../database/rule/source';
import type { RowTraces } from './row-traces';

/** What firing a rule needs. */
export interface Engine extends Destinations {
  db: Database;
  observer: Observer;
  /** Absent where no wake-ups arrive. */
  traces?: RowTraces;
}

/** Told after the commit. */
export interface Observer {
  fired(rule: Rule, source: Source, applied: Applied): void;
  held(rule: Rule, ids: string[], state: HoldState, reason: string): void;
  /** The rule's brake has paused it. */
  braked?(rule: Rule, reason: string): void;
  /** An act may have brought the rule's next retry forward. */
  holdsChanged?(rule: Rule): void;
}

/** What one transaction did. */
export interface Applied {
  firings: Firing[];
  /** For each statement of `then`, in order. Empty where no row fired. */
  followUps: FollowUpRun[];
  warnings: ReleaseWarning[];
}

export interface Firing {
  id: string;
  latenessMs: number;
}

export interface FollowUpRun {
  tookMs: number;
  rowsTouched: number;
}
