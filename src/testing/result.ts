export interface FireDueResult {
  /** In the order in which they fired. */
  fired: FiredRow[];
  /** Rows that are due and still open. The next call tries them again at once. */
  failed: FailedRow[];
}

export interface FiredRow {
  rule: string;
  id: string;
  /** The row's real deadline, which may be in the future. */
  dueAt: Date;
  /** The type of the event that a running service would raise. */
  event: string | null;
  /** The values that the rule's `data` names. */
  data: Record<string, unknown>;
}

export interface FailedRow {
  rule: string;
  id: string;
  reason: string;
}
