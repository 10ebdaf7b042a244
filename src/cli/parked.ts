import { InvalidArgumentError, type Command } from 'commander';
import type { Link } from '../broker/link';
import { ConfigError } from '../config/error';
import type { Database } from '../database/database';
import { describeError, isUnavailable, serverError } from '../database/errors';
import { repairs } from '../admin/acts/repair';
import { LISTED_BY_DEFAULT, listParked } from '../admin/reports/list-parked';
import type { ParkedList } from '../admin/reports/parked-schema';
import { reasonOption } from './act-options';
import { withInstalled, withLink } from './connect';
import { command } from './context';
import { countOf, printTable } from './table';
import { print, printJson } from './terminal';

const SHOWN_LENGTH = 60;
const MATCH = ['--match <text>', 'only messages whose reason or body holds this text'] as const;
const IDS = ['[ids...]', 'only these messages, by the ids that "parked list" shows'] as const;

interface Flags {
  reason?: string;
  json?: boolean;
  match?: string;
}

const list = command(
  'list',
  'Show the oldest parked messages, and leave them parked. Exits 1 if there are any.',
  ['parked list', 'parked list --limit 1000 --json > parked.json'],
)
  .option('--limit <count>', 'how many to show', readLimit, LISTED_BY_DEFAULT)
  .option('--json', 'print JSON, with each body whole')
  .action(async ({ json, limit }: Flags & { limit: number }, invoked: Command) => {
    const parked = await withBoth(invoked, (db, link) => listParked(db, link, limit));
    if (json) printJson(parked);
    else printList(parked);
    if (parked.total > 0) process.exitCode = 1;
  });

const replay = command(
  'replay',
  'Send parked messages to the close queue. What is still unreadable is parked again.',
  ['parked replay', 'parked replay 3f9c0a71be24', 'parked replay --match "not found"'],
)
  .argument(...IDS)
  .option(...MATCH)
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action(async (given: string[], { json, match, reason }: Flags, invoked: Command) => {
    const ids = readIds(given);
    const replayed = await withBoth(invoked, (db, link) =>
      repairs(db, { via: 'cli', reason }).replayParked({ link, match, ids }),
    );
    if (json) printJson({ replayed });
    else print(`Replayed ${countOf(replayed, 'message')}.`);
    requireAll(ids, replayed);
  });

const discard = command('discard', 'Delete parked messages for good.', [
  'parked discard 3f9c0a71be24',
  'parked discard --match "Java"',
  'parked discard --all',
])
  .argument(...IDS)
  .option(...MATCH)
  .option('--all', 'every parked message')
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action(
    async (given: string[], { json, match, all, reason }: Flags & { all?: boolean }, invoked: Command) => {
      const ids = readIds(given);
      // An empty --match, as from an unset shell variable, would match everything.
      if (all ? match !== undefined || ids : !match && !ids)
        throw new ConfigError('Give ids, or --match with some text, or else --all.');
      const discarded = await withBoth(invoked, (db, link) =>
        repairs(db, { via: 'cli', reason }).discardParked({ link, match, ids }),
      );
      if (json) printJson({ discarded });
      else print(`Discarded ${countOf(discarded, 'message')}.`);
      requireAll(ids, discarded);
    },
  );

export const parkedCommand = command(
  'parked',
  'List, replay or discard the messages that could not be used.',
  ['parked list', 'parked replay'],
)
  .addCommand(list)
  .addCommand(replay)
  .addCommand(discard);

function withBoth<T>(
  invoked: Command,
  work: (db: Database, link: Link | undefined) => Promise<T>,
): Promise<T> {
  return withInstalled(invoked, (db, context) =>
    withLink(context, (link) =>
      work(db, link).catch((error: unknown) => {
        if (!link || isUnavailable(error) || serverError(error)) throw error;
        throw new ConfigError(
          `RabbitMQ: ${describeError(error)}\nNo message was lost. Check AMQP_URL, and "order-timeout status".`,
        );
      }),
    ),
  );
}

function readIds(given: string[]): string[] | undefined {
  return given.length > 0 ? [...new Set(given)] : undefined;
}

function requireAll(ids: string[] | undefined, found: number): void {
  if (!ids || found >= ids.length) return;
  throw new ConfigError(
    `No parked message was found for ${countOf(ids.length - found, 'id')}. "order-timeout parked list" shows the ids.`,
  );
}

function readLimit(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Must be a whole number, 1 or more.');
}

function printList({ total, messages }: ParkedList): void {
  const more = total > messages.length ? ` These are the first ${messages.length}; --limit shows more.` : '';
  print(`${countOf(total, 'message is', 'messages are')} parked.${more}`);
  printTable(
    ['id', 'in', 'bytes', 'body', 'reason'],
    messages.map(({ id, store, bytes, encoding, body, reason }) => {
      const text = encoding === 'base64' ? `base64:${body}` : body;
      return [
        id,
        store,
        bytes,
        text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text,
        reason,
      ];
    }),
  );
}
