export interface Edit {
  file: string;
  find: RegExp;
  replace: string;
}

export interface Mutation {
  without: string;
  /** They take the safeguard out wherever it stands. */
  edits: Edit[];
  /** How often every replica is killed, at most. The default is once. */
  kills?: number;
  /** What the checker must then count. */
  shows: string[];
}

export const MUTATIONS: Mutation[] = [
  {
    without: 'the status guard',
    // The inspection, the sweep and the verdict on a locked row all build on this condition.
    edits: [
      {
        file: 'src/database/rule/conditions.ts',
        find: /^export function eligible\(.*\{$/m,
        replace: `$& return 'true';`,
      },
      {
        file: 'src/database/rule/conditions.ts',
        find: /^export function mayBeEligible\(.*\{$/m,
        replace: `$& return 'true';`,
      },
    ],
    shows: ['paid and closed', 'released twice', 'stock out of balance'],
  },
  {
    without: 'the deadline check',
    edits: [
      {
        file: 'src/database/rule/deadline.ts',
        find: /reachedBy: \(instant\) => .*/,
        replace: `reachedBy: () => 'true',`,
      },
      {
        file: 'prisma/migrations/0001_initial/migration.sql',
        find: /("orders_never_closed_early" CHECK) \(.*\)/,
        replace: '$1 (true)',
      },
    ],
    shows: ['closed early'],
  },
  {
    without: 'acknowledging after the commit',
    edits: [
      {
        file: 'src/workers/wake-up-consumer.ts',
        find: /^ *const settling = /m,
        replace: 'for (const { delivery } of singles) from.acknowledge(delivery); $&',
      },
    ],
    // A kill loses nothing where each order of the batch in hand has a second wake-up.
    kills: 10,
    shows: ['never closed'],
  },
];
