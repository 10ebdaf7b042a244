import { z } from 'zod';
import { repairs } from '../admin/acts/repair';
import { quote } from '../config/error';
import { eventType } from '../config/fields';
import { positiveDuration } from '../config/settings-fields';
import { actHeaders, originOf, reason } from './act-origin';
import type { Api, App } from './app';
import { body, id } from './fields';
import { blameBroker, HttpProblem } from './problem';
import { findRule } from './row-answer';

const ids = z.array(id, 'Must be a list of ids.').min(1, 'Must hold an id, or be left out.').max(1000);
const retried = { 200: z.object({ retried: z.int() }) };

const rowsSchema = {
  summary: 'Try failed and blocked rows now',
  headers: actHeaders,
  body: body({ rule: id.nullish(), ids: ids.nullish(), skipped: z.boolean().nullish(), reason }).nullish(),
  response: retried,
  refusals: { 404: ['rule_not_found'], 409: ['idempotency_conflict'] },
};

const webhooksSchema = {
  summary: 'Send failed and backing-off webhook deliveries now',
  headers: actHeaders,
  body: body({ name: id.nullish(), reason }).nullish(),
  response: retried,
  refusals: { 404: ['webhook_not_found'], 409: ['idempotency_conflict'] },
};

const eventsSchema = {
  summary: 'Publish again the events for which no queue was bound',
  headers: actHeaders,
  body: body({ type: eventType.nullish(), within: positiveDuration.nullish(), reason }).nullish(),
  response: retried,
  refusals: { 409: ['broker_off', 'idempotency_conflict'] },
};

const onParked = {
  headers: actHeaders,
  body: body({ ids: ids.nullish(), all: z.boolean().nullish(), reason }).refine(
    (given) => Boolean(given.ids) !== Boolean(given.all),
    'Give either "ids", or "all": true.',
  ),
  refusals: { 409: ['broker_off', 'idempotency_conflict'], 503: ['broker_unavailable'] },
};

const replaySchema = {
  summary: 'Send parked messages to the close queue',
  ...onParked,
  response: { 200: z.object({ replayed: z.int() }) },
};
const discardSchema = {
  summary: 'Delete parked messages for good',
  ...onParked,
  response: { 200: z.object({ discarded: z.int() }) },
};

export function addRepairRoutes(app: App, api: () => Api): void {
  const repairsFor = (request: Parameters<typeof originOf>[0], why?: string | null) =>
    repairs(api().engine.db, originOf(request, why));

  app.post('/v1/retry/rows', { schema: rowsSchema }, async (request) => {
    const { engine, rules } = api();
    const { rule, ids, skipped, reason } = request.body ?? {};
    const chosen = rule ? [findRule(rules, rule)] : rules.all;
    const count = await repairsFor(request, reason).retryRows(chosen, {
      ids: ids ?? [],
      skipped: skipped ?? false,
    });
    for (const each of chosen) engine.observer.holdsChanged?.(each);
    return { retried: count };
  });

  app.post('/v1/retry/webhooks', { schema: webhooksSchema }, async (request) => {
    const names = api().engine.webhooks.map((webhook) => webhook.name);
    const { name, reason } = request.body ?? {};
    if (name && !names.includes(name))
      throw new HttpProblem(404, 'webhook_not_found', `The settings have no webhook ${quote(name)}.`);
    return { retried: await repairsFor(request, reason).retryWebhooks(name ? [name] : names) };
  });

  app.post('/v1/retry/events', { schema: eventsSchema }, async (request) => {
    requireBroker(api());
    const { type, within, reason } = request.body ?? {};
    return {
      retried: await repairsFor(request, reason).retryEvents({
        type: type ?? undefined,
        withinMs: within ?? undefined,
      }),
    };
  });

  app.post('/v1/parked/replay', { schema: replaySchema }, async (request) => {
    requireBroker(api());
    const selection = { link: api().link, ids: request.body.ids ?? undefined };
    return {
      replayed: await repairsFor(request, request.body.reason).replayParked(selection).catch(blameBroker),
    };
  });

  app.post('/v1/parked/discard', { schema: discardSchema }, async (request) => {
    const selection = { link: api().link, ids: request.body.ids ?? undefined };
    return {
      discarded: await repairsFor(request, request.body.reason).discardParked(selection).catch(blameBroker),
    };
  });
}

function requireBroker({ link }: Api): void {
  if (!link)
    throw new HttpProblem(
      409,
      'broker_off',
      'The settings say "broker: off", so there is no queue to send to.',
    );
}
