import type { Command } from 'commander';
import { quote } from '../config/error';
import { explain } from '../admin/reports/explain';
import type { Explanation, Standing, Step } from '../admin/reports/explanation-schema';
import { loadInstallation } from '../admin/reports/installation';
import type { ActEntry } from '../admin/reports/story-schema';
import { withInstalled } from './connect';
import { command } from './context';
import { countOf, oneLine, roughly } from './table';
import { print, printJson } from './terminal';

const RELAY = {
  relayed: 'reached a queue',
  pending: 'is waiting for RabbitMQ',
  broker_off: 'was raised for webhooks only, as the broker was off',
  unrouted: 'found no queue bound for it',
};

export const explainCommand = command(
  'explain',
  'Say where an id stands with each rule, and what has happened to it. It fires nothing. Exits 1 if the id is unknown or stuck.',
  ['explain A-1001', 'explain 42 --json'],
)
  .argument('<id>', "an order's id, that of any rule's row, or a timer's key")
  .option('--json', 'print JSON')
  .action(async (id: string, { json }: { json?: boolean }, invoked: Command) => {
    const explanation = await withInstalled(invoked, async (db, { settings }) =>
      explain(await loadInstallation(db, settings), id),
    );
    const known = explanation.rules.length + explanation.history.length > 0;
    if (json) printJson(explanation);
    else if (known) printExplanation(explanation);
    else print(`No rule's table has a row ${quote(id)}, and neither has history. Check the id and --config.`);
    if (!known || explanation.rules.some(({ stuck }) => stuck)) process.exitCode = 1;
  });

function printExplanation({ id, order, tables, serverTime }: Explanation): void {
  if (order) {
    const items = order.items.map(({ sku, quantity }) => `${quantity} × ${sku}`).join(', ');
    printBlock(`Order ${id} is ${order.status}.`, [
      ['placed', order.placedAt],
      ['items', items],
    ]);
  }
  for (const { table, story, values, data, rules, history, acts } of tables) {
    const fields = Object.entries({ ...values, ...data });
    printBlock(
      `${table ?? 'Past rules'} ${id}: ${story.message}`,
      fields.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
    );
    for (const standing of rules) printStanding(standing, Date.parse(serverTime));
    const moments = [
      ...acts.map((act) => ({ at: act.at, print: () => printAct(act) })),
      ...history.map((step) => ({ at: step.firedAt, print: () => printStep(step) })),
    ];
    for (const moment of moments.sort((one, other) => one.at.localeCompare(other.at))) moment.print();
  }
}

function printAct({ at, kind, rule, via, reason, until }: ActEntry): void {
  printBlock(`${at}  ${kind} ${rule ?? ''}`, [
    ['through', via],
    ['until', kind === 'postpone' ? (until ?? 'for ever') : null],
    ['reason', reason],
  ]);
}

function printStanding({ rule, message, dueAt, when, whenHolds, failure }: Standing, nowMs: number): void {
  const timed = (at: string): string => {
    const aheadMs = Date.parse(at) - nowMs;
    return `${at} (${aheadMs > 0 ? `in ${roughly(aheadMs)}` : `${roughly(aheadMs)} ago`})`;
  };
  printBlock(`${rule}: ${message}`, [
    ['deadline', dueAt && timed(dueAt)],
    ['when', when && `${whenHolds ? 'holds' : 'does not hold'}: ${when.replace(/\s*\n\s*/g, ' ').trim()}`],
    ['failure', failure?.reason],
    [
      'next try',
      failure?.retryAt && `${timed(failure.retryAt)}, after ${countOf(failure.attempts, 'attempt')}`,
    ],
  ]);
}

function printStep({ rule, source, firedAt, latenessMs, released, unmatched, warnings, event }: Step): void {
  const lines = (label: string, releases: Step['released']): Field[] =>
    releases.flatMap(({ to, lines }) =>
      lines.map(({ quantity, ...key }): Field => [
        label,
        `${quantity ?? 0} × ${Object.values(key).join(' / ')} in ${to}`,
      ]),
    );
  const webhooks = (event?.webhooks ?? []).map(({ name, retryAt, reason }): Field => {
    const state = retryAt === null ? 'has failed' : `is tried at ${retryAt}`;
    return ['webhook', `${name} ${state}${reason === null ? '' : `: ${reason}`}`];
  });
  printBlock(`${firedAt}  ${rule}`, [
    source === 'scan' ? ['noticed', 'It was paid after it had been closed.'] : ['source', source],
    ['late by', latenessMs === null ? null : roughly(latenessMs)],
    ...lines('released', released),
    ...lines('unmatched', unmatched),
    ...warnings.flatMap(({ kind, lines: concerned }): Field[] => {
      if (kind === 'no_lines') return [['released', 'nothing: no lines were found']];
      return kind === 'no_stock_row'
        ? []
        : lines(kind === 'below_zero' ? 'below zero' : 'rounded', concerned);
    }),
    ['event', event && `${event.type} ${RELAY[event.relay]} (id ${event.id})`],
    ...webhooks,
  ]);
}

type Field = [label: string, value: string | null | undefined];

function printBlock(title: string, fields: Field[]): void {
  const lines = fields.flatMap(([label, value]) => (value ? `  ${label.padEnd(10)} ${value}` : []));
  print([title, ...lines, ''].map(oneLine).join('\n'));
}
