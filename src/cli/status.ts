import type { Command } from 'commander';
import { loadInstallation } from '../admin/reports/installation';
import { queueReader } from '../admin/reports/read-queues';
import { readStatus } from '../admin/reports/read-status';
import type { LastHour, Status } from '../admin/reports/status-schema';
import { verdictOf } from '../admin/reports/verdict';
import type { Verdict } from '../admin/reports/verdict-schema';
import { isUnavailable } from '../database/errors';
import { FIRING_SOURCES } from '../database/rule/source';
import { withInstalled, withLink } from './connect';
import { command } from './context';
import { bounded, oneLine, printTable, roughly } from './table';
import { print, printJson } from './terminal';

export const statusCommand = command(
  'status',
  'Say whether orders are closing on time, and what is wrong. Exits 1 on a problem.',
  ['status', 'status --json | jq .problems'],
)
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    const status = await withInstalled(invoked, (db, context) =>
      withLink(context, async (link) =>
        readStatus(await loadInstallation(db, context.settings), queueReader(link, context.settings)),
      ),
    ).catch((error: unknown) => {
      if (!isUnavailable(error)) throw error;
      const verdict = verdictOf('database_unavailable');
      if (json) printJson({ onTime: false, verdict });
      else printVerdict(verdict);
      throw error;
    });
    if (json) printJson(status);
    else printStatus(status);
    if (status.verdict.level !== 'good') process.exitCode = 1;
  });

function printStatus(status: Status): void {
  printVerdict(status.verdict);
  if (status.pausedSince) print(`Paused since ${status.pausedSince}.`);
  for (const { subject, message, detail } of status.problems) {
    print(`  ! ${subject === null ? '' : `${oneLine(subject)}: `}${message}`);
    if (detail !== null) print(`    ${oneLine(detail)}`);
  }
  if (status.broker.off)
    print('The broker is off: the sweep fires the rules, and events go only to webhooks.');
  printRules(status);
  printLastHour(status.lastHour);
  printMessages(status);
  printTable(
    ['latest acts', 'what', 'rule', 'row', 'reason'],
    status.acts.map(({ at, kind, rule, id, reason }) => [at, kind, rule, id, reason]),
  );
}

function printVerdict({ message, advice }: Verdict): void {
  print(
    [message, advice]
      .filter(Boolean)
      .map((text) => oneLine(String(text)))
      .join('\n'),
  );
}

function printRules({ rules }: Status): void {
  printTable(
    ['rule', 'overdue', 'oldest', 'failed', 'blocked', 'skipped', 'paused since'],
    rules.map(({ rule, overdue, oldestOverdue: oldest, failed, blocked, skipped, pause }) => [
      rule,
      bounded(overdue),
      oldest && `${oldest.id} by ${roughly(oldest.overdueMs)}`,
      ...[failed, blocked, skipped].map(bounded),
      pause?.since ?? null,
    ]),
  );
  printTable(
    ['held row', 'rule', 'state', 'attempts', 'reason'],
    rules.flatMap(({ rule, held }) => held.map((row) => [row.id, rule, row.state, row.attempts, row.reason])),
  );
  for (const { rule, held, failed, blocked, skipped } of rules) {
    const total = failed + blocked + skipped;
    if (total > held.length)
      print(
        `${rule}: these are ${held.length} of ${total}. "order-timeout list --rule ${rule} --state stuck" shows the stuck ones.`,
      );
  }
}

function printLastHour({ totals, minutes, estimated }: LastHour): void {
  const firings = totals.filter(({ source }) => FIRING_SOURCES.some((each) => each === source));
  const count = (rule: string, source: string): number =>
    firings.reduce(
      (sum, total) => sum + (total.rule === rule && total.source === source ? total.count : 0),
      0,
    );
  printTable(
    [`fired in the last hour${estimated ? ' (estimated)' : ''}`, ...FIRING_SOURCES],
    [...new Set(firings.map(({ rule }) => rule))].map((rule) => [
      rule,
      ...FIRING_SOURCES.map((source) => count(rule, source)),
    ]),
  );
  const busy = minutes.filter(({ p99LatenessMs }) => p99LatenessMs !== null);
  const worst = busy.toSorted((a, b) => Number(b.p99LatenessMs) - Number(a.p99LatenessMs))[0];
  printTable(
    ['lateness', 'minute', 'median', 'p99'],
    Object.entries({ latest: busy.at(-1), worst }).flatMap(([which, minute]) =>
      minute
        ? [
            [
              which,
              minute.at,
              roughly(Number(minute.medianLatenessMs)),
              roughly(Number(minute.p99LatenessMs)),
            ],
          ]
        : [],
    ),
  );
}

function printMessages({ broker, parked, events, webhooks }: Status): void {
  printTable(
    ['queue', 'messages'],
    [
      ...broker.queues
        .filter(({ timeout, messages }) => timeout === null || messages !== 0)
        .map(({ name, messages }) => [name, messages ?? 'missing']),
      ...(parked.inPostgres > 0 ? [['parked in the database', bounded(parked.inPostgres)]] : []),
    ],
  );
  printTable(
    ['events for', 'pending', 'failed', 'unrouted'],
    [
      ...(broker.off && events.pending + events.unrouted === 0
        ? []
        : [['RabbitMQ', bounded(events.pending), null, bounded(events.unrouted)]]),
      ...webhooks.map(({ name, pending, failed }) => [
        `webhook ${name}`,
        bounded(pending),
        bounded(failed),
        null,
      ]),
    ],
  );
}
