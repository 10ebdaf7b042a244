/** A table of which a rule may not see every row. */
export interface HiddenRows {
  message: string;
  fix: string;
}

/** It carries the code with which Postgres itself refuses such a query, so it counts as the rule's error. */
export class HiddenRowsError extends Error {
  readonly code = '42501';
  readonly severity = 'ERROR';

  constructor(readonly hidden: HiddenRows[]) {
    super(hidden.map(({ message }) => message.replace(/\.$/, '')).join('; '));
  }
}
