import type { WebhookSettings } from '../config/settings';
import type { Database } from '../database/database';
import type { HoldState } from '../database/generated/enums';
import type { Rule } from '../rules/rule';
import type { Source } from './source';

/** What firing a rule needs. */
export interface Engine {
  db: Database;
  webhooks: WebhookSettings[];
  observer: Observer;
}

/** Told after the commit. */
export interface Observer {
  fired(rule: Rule, source: Source, firings: Firing[]): void;
  held(rule: Rule, ids: string[], state: HoldState, reason: string): void;
}

export interface Firing {
  id: string;
  latenessMs: number;
}
