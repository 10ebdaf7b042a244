import { z } from 'zod';
import { ActRefusal } from '../admin/acts/act';
import { fireNow } from '../admin/acts/fire-now';
import { pause, resume } from '../admin/acts/pause';
import { postpone, unpostpone, type Delay } from '../admin/acts/postpone';
import { MAX_BRAKE_ROWS } from '../config/brake-schema';
import { positiveDuration } from '../config/settings-fields';
import type { Rule } from '../database/rule/rule';
import { readRow } from '../firing/read-row';
import { readRulePauses } from '../firing/rule-pauses';
import { actHeaders, originOf, reason } from './act-origin';
import type { Api, App } from './app';
import { body, deadlineTime, id, wholeNumber } from './fields';
import { HttpProblem } from './problem';
import { answerOf, findRule, readAnswer, rowAnswer } from './row-answer';

const onRow = { params: z.object({ rule: id, id }), headers: actHeaders };
const NOT_FOUND = ['rule_not_found', 'row_not_found'];

const delay = body({
  by: positiveDuration.nullish(),
  until: deadlineTime.nullish(),
  forever: z.boolean('Must be true.').nullish(),
  reason,
}).refine(
  ({ by, until, forever }) => [by, until, forever].filter(Boolean).length === 1,
  'Give exactly one of "by", "until" and "forever": true.',
);

const postponeSchema = {
  summary: 'Give a row more time, or exempt it from the rule',
  ...onRow,
  body: delay,
  response: { 200: rowAnswer },
  refusals: {
    404: NOT_FOUND,
    409: ['not_eligible', 'no_deadline', 'not_later', 'postponed', 'call_under_way', 'idempotency_conflict'],
  },
};

const unpostponeSchema = {
  summary: "Take a row's postponement back",
  ...onRow,
  body: body({ reason }).nullish(),
  response: { 200: rowAnswer },
  refusals: { 404: NOT_FOUND, 409: ['idempotency_conflict'] },
};

const fireSchema = {
  summary: 'Fire a rule for a row ahead of its deadline',
  ...onRow,
  body: body({ reason }).nullish(),
  response: { 200: rowAnswer, 202: rowAnswer },
  refusals: {
    404: NOT_FOUND,
    409: ['not_eligible', 'paused', 'call_under_way', 'not_fired', 'idempotency_conflict'],
  },
};

const pauseState = z.object({
  paused: z.boolean(),
  rule: z.string().nullable(),
  allPaused: z.boolean(),
  pausedRules: z.array(z.string()).meta({ description: 'The rules that are paused by name.' }),
});

const pauseSchema = {
  summary: 'Pause one rule, or all',
  headers: actHeaders,
  body: body({ rule: id.nullish(), reason }).nullish(),
  response: { 200: pauseState },
  refusals: { 404: ['rule_not_found'], 409: ['idempotency_conflict'] },
};

const allow = wholeNumber(0, MAX_BRAKE_ROWS).nullish().meta({
  description: "How many rows may fire within the next hour without the rule's brake counting them.",
});

const resumeSchema = {
  summary: 'Resume one rule, or end the pause of all',
  headers: actHeaders,
  body: body({ rule: id.nullish(), allow, reason }).nullish(),
  response: { 200: pauseState },
  refusals: { 404: ['rule_not_found'], 409: ['no_brake', 'idempotency_conflict'] },
};

export function addActRoutes(app: App, api: () => Api): void {
  app.post('/v1/rules/:rule/:id/postpone', { schema: postponeSchema }, async (request) => {
    const { engine, rules } = api();
    const { params, body } = request;
    const rule = findRule(rules, params.rule);
    await postpone(engine, rule, params.id, delayOf(body), originOf(request, body.reason));
    return readAnswer(engine, rule, params.id);
  });

  app.delete('/v1/rules/:rule/:id/postpone', { schema: unpostponeSchema }, async (request) => {
    const { engine, rules } = api();
    const { params, body } = request;
    const rule = findRule(rules, params.rule);
    await unpostpone(engine, rule, params.id, originOf(request, body?.reason));
    return readAnswer(engine, rule, params.id);
  });

  app.post('/v1/rules/:rule/:id/fire', { schema: fireSchema }, async (request, reply) => {
    const { engine, rules } = api();
    const { params, body } = request;
    const rule = findRule(rules, params.rule);
    const result = await fireNow(engine, rule, params.id, originOf(request, body?.reason));
    // A call may have deleted the row.
    const reading = (await readRow(engine, rule, params.id)) ?? { dueAtMs: null, nowMs: Date.now() };
    const fired = result === 'fired';
    return reply.status(fired ? 200 : 202).send(answerOf({ ...reading, state: fired ? 'fired' : 'blocked' }));
  });

  app.post('/v1/pause', { schema: pauseSchema }, (request) => {
    const { engine, rules } = api();
    const name = request.body?.rule ?? undefined;
    return pause(engine.db, name && findRule(rules, name).name, originOf(request, request.body?.reason));
  });

  app.post('/v1/resume', { schema: resumeSchema }, async (request) => {
    const { engine, rules } = api();
    const [name, allow] = [request.body?.rule ?? undefined, request.body?.allow ?? undefined];
    // A rule may have left the settings while it was paused.
    if (name !== undefined && !(await readRulePauses(engine.db)).has(name)) findRule(rules, name);
    if (allow !== undefined) requireBrake(name === undefined ? undefined : findRule(rules, name));
    const state = await resume(engine.db, { rule: name, allow }, originOf(request, request.body?.reason));
    for (const rule of rules.all) engine.observer.holdsChanged?.(rule);
    return state;
  });
}

function delayOf({ by, until }: z.output<typeof delay>): Delay {
  if (by) return { byMs: by };
  return until ? { until } : { forever: true };
}

function requireBrake(rule: Rule | undefined): void {
  if (!rule) throw new HttpProblem(400, 'invalid_request', 'allow: Applies to one rule. Add "rule".');
  if (!rule.definition.brake)
    throw new ActRefusal(
      'no_brake',
      `${rule.name} has no brake, so it needs no allowance. Leave "allow" out.`,
    );
}
