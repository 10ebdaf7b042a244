import type { Fault } from '../inject/fault';
import { DATABASE_LINKS, lostCommitReply } from '../inject/links';
import { killEveryReplica, killWhileBrokerIsSilent } from '../inject/replicas';
import { pause, slowCheckout, stuckStockRow } from '../inject/shop';
import { purgeWaitQueue } from '../inject/topology';
import type { Action } from '../shops/own/own-shop';
import type { DatabaseKind } from '../stage/servers';

export interface Edit {
  file: string;
  find: RegExp;
  replace: string;
}

export interface Mutation {
  without: string;
  /** They take the safeguard out wherever it stands. */
  edits: Edit[];
  /** On a shop's own tables. The default is the bundled shop, with `sweep` and `drain` off. */
  action?: Action;
  /** The default is Postgres. */
  kind?: DatabaseKind;
  fault: Fault;
  /** How often it is injected, at most. The default is once. */
  times?: number;
  /** What the checker must then count. */
  shows: string[];
}

const edit = (file: string, find: RegExp, replace: string): Edit => ({
  file: `src/${file}.ts`,
  find,
  replace,
});

/** The short pass runs these. */
export const CORE_MUTATIONS: Mutation[] = [
  {
    without: 'the status guard',
    // The inspection, the sweep and the verdict on a locked row all build on this condition.
    edits: [
      edit('database/rule/conditions', /^export function eligible\(.*\{$/m, `$& return 'true';`),
      edit('database/rule/conditions', /^export function mayBeEligible\(.*\{$/m, `$& return 'true';`),
    ],
    fault: killEveryReplica,
    shows: ['paid and closed', 'released twice', 'stock out of balance'],
  },
  {
    without: 'the deadline check',
    edits: [
      edit('database/rule/deadline', /reachedBy: \(instant\) => .*/, `reachedBy: () => 'true',`),
      {
        file: 'prisma/migrations/0001_initial/migration.sql',
        find: /("orders_never_closed_early" CHECK) \(.*\)/,
        replace: '$1 (true)',
      },
    ],
    fault: killEveryReplica,
    shows: ['closed early'],
  },
  {
    without: 'acknowledging after the commit',
    edits: [
      edit(
        'workers/wake-up-consumer',
        /^ *const settling = /m,
        'for (const { delivery } of singles) from.acknowledge(delivery); $&',
      ),
    ],
    fault: killEveryReplica,
    // A kill loses nothing where each order of the batch in hand has a second wake-up.
    times: 10,
    shows: ['never closed'],
  },
];

export const FURTHER_MUTATIONS: Mutation[] = [
  {
    without: 'letting go of stock while waiting for more',
    action: 'set',
    edits: [
      edit('database/postgres/firing/lock-stock', / SKIP LOCKED/, ''),
      edit('database/postgres/firing/lock-budget', /lock_timeout = \$\{NO_WAIT_MS\}/, 'lock_timeout = 0'),
    ],
    fault: stuckStockRow,
    times: 2,
    shows: ['checkout stalled'],
  },
  {
    without: 'never waiting for stock on MySQL',
    action: 'set',
    kind: 'mysql',
    edits: [edit('database/mysql/firing/stock', / SKIP LOCKED/, '')],
    fault: slowCheckout,
    times: 4,
    shows: ['checkout killed'],
  },
  {
    without: 'locking the order before judging it on MySQL',
    action: 'set',
    kind: 'mysql',
    edits: [edit('database/mysql/firing/rows', / FOR UPDATE SKIP LOCKED/, '')],
    fault: lostCommitReply,
    times: 5,
    shows: ['released twice'],
  },
  {
    without: "ending a lost replica's transaction",
    action: 'set',
    edits: [
      edit('database/postgres/database', /IDLE_IN_TRANSACTION_MS = \d+/, 'IDLE_IN_TRANSACTION_MS = 20_000'),
    ],
    fault: DATABASE_LINKS.halfOpen,
    shows: ['checkout killed'],
  },
  {
    without: 'telling bad rows from their batch',
    action: 'set',
    edits: [edit('firing/isolate', /if \(ids.length === 1 \|\| /, 'if (true || ')],
    fault: stuckStockRow,
    shows: ['healthy order starved'],
  },
  {
    without: 'the sweep and the drain',
    action: 'set',
    edits: [edit('workers/due-poller', /if \(signal.aborted \|\| /, 'if (true || ')],
    fault: purgeWaitQueue,
    times: 5,
    shows: ['never closed'],
  },
  {
    without: "keeping an event until the broker's confirm",
    action: 'set',
    edits: [
      edit(
        'workers/event-relay',
        /const types = /,
        'await removeRelayed(this.db, batches.map(({ id }) => id)); $&',
      ),
    ],
    fault: killWhileBrokerIsSilent,
    shows: ['event missing'],
  },
  {
    without: 'heeding a postponement',
    action: 'set',
    edits: [
      edit(
        'database/rule/conditions',
        /^ {4}condition,$/m,
        "condition: `${condition} AND ot_hold.state <> 'skipped'`,",
      ),
    ],
    fault: slowCheckout,
    times: 2,
    shows: ['closed early'],
  },
  {
    without: 'heeding a pause',
    action: 'set',
    edits: [edit('database/rule/conditions', /^export function allPaused\(.*\{$/m, `$& return 'false';`)],
    fault: pause,
    times: 2,
    shows: ['closed while paused'],
  },
  {
    without: 'the brake',
    action: 'set',
    edits: [edit('firing/brake', /if \(rows.length > room\)/, 'if (false)')],
    fault: slowCheckout,
    times: 8,
    shows: ['closed past the brake'],
  },
  {
    without: 'reading the rows of open calls again',
    action: 'call',
    edits: [edit('workers/endpoint-worker', /if \(isCallRule\(rule\)\) await/, 'if (false) await')],
    fault: killEveryReplica,
    shows: ['close never recorded'],
  },
  {
    without: "deleting a call's record with its history",
    action: 'call',
    edits: [
      edit('events/calls/settle-calls', /await deleteCalls\(tx, rule, ended\)/, 'new Set(idsOf(ended))'),
    ],
    fault: lostCommitReply,
    shows: ['close recorded twice'],
  },
  {
    without: "asking the row, and not the endpoint's answer",
    action: 'call',
    edits: [edit('events/calls/call-records', /CASE WHEN \$\{done\} THEN/, 'CASE WHEN true THEN')],
    fault: slowCheckout,
    times: 2,
    shows: ['close recorded twice'],
  },
  {
    without: 'claiming a row for its call',
    action: 'call',
    edits: [edit('events/calls/call-endpoint', /const claimMs = .*/, 'const claimMs = 0;')],
    fault: pause,
    times: 3,
    shows: ['called twice at once'],
  },
];
