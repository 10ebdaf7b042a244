import type { FastifyReply } from 'fastify';
import { parse, stringify } from 'lossless-json';
import { z } from 'zod';
import { quote } from '../config/error';
import { duration, eventType } from '../config/fields';
import { timestampOf } from '../admin/reports/timestamp';
import { stringifyWith } from '../events/cloud-event';
import { deleteTimer, readTimer, setTimer, type Timer, type Timers } from '../presets/timers/timers';
import type { App } from './app';
import { body, countdown, countdownOf, deadlineTime, givenDeadline, id, timestamp } from './fields';
import { MAX_TIMER_DATA_BYTES } from './limits';
import { HttpProblem } from './problem';

const params = z.object({ key: id });
const refusals = { 404: ['timer_not_found'] };
const data = z
  .unknown()
  .optional()
  .meta({ description: `Any JSON, up to ${MAX_TIMER_DATA_BYTES} bytes.` });
const newTimer = body({ delay: duration.nullish(), dueAt: deadlineTime.nullish(), event: eventType, data });

const timer = z.object({
  key: z.string(),
  state: z.enum(['waiting', 'fired']),
  event: z.string(),
  dueAt: timestamp,
  firedAt: timestamp.nullable(),
  ...countdown,
  data,
});

export function addTimerRoutes(app: App, timers: () => Timers): void {
  app.put(
    '/v1/timers/:key',
    {
      schema: {
        summary: 'Set or move a timer',
        params,
        body: newTimer,
        response: { 200: timer, 201: timer },
      },
    },
    async ({ params: { key }, body: { delay, dueAt, event }, bodyText }, reply) => {
      const deadline = givenDeadline(delay, dueAt);
      if (!deadline || (dueAt && typeof delay === 'number'))
        throw invalid('body: Give either delay or dueAt.');
      const set = await setTimer(timers(), { key, event, deadline, data: readData(bodyText) });
      return send(reply.status(set.created ? 201 : 200), set.timer);
    },
  );

  app.get(
    '/v1/timers/:key',
    {
      schema: {
        summary: 'Read a timer, firing it first if it is overdue',
        params,
        refusals,
        response: { 200: timer },
      },
    },
    async ({ params: { key } }, reply) => send(reply, (await readTimer(timers(), key)) ?? notFound(key)),
  );

  app.delete(
    '/v1/timers/:key',
    { schema: { summary: 'Cancel a timer', params, refusals, response: { 204: z.null() } } },
    async ({ params: { key } }, reply) =>
      (await deleteTimer(timers(), key)) ? reply.status(204).send(null) : notFound(key),
  );
}

/** From the body's text, because `JSON.parse` has rounded any id above 2^53 in it. */
function readData(bodyText: string): string | null {
  let text: string | undefined;
  try {
    text = stringify((parse(bodyText) as { data?: unknown }).data);
  } catch {
    throw invalid('data: Cannot be stored exactly. Remove repeated keys, or nest it less deeply.');
  }
  if (Buffer.byteLength(text ?? '') <= MAX_TIMER_DATA_BYTES) return text ?? null;
  throw invalid(
    `data: Must be at most ${MAX_TIMER_DATA_BYTES} bytes of JSON. Store a reference to anything larger.`,
  );
}

function send(reply: FastifyReply, { key, event, data, dueAtMs, firedAtMs, nowMs }: Timer): FastifyReply {
  const waiting = firedAtMs === null;
  const times = {
    dueAt: timestampOf(dueAtMs),
    firedAt: timestampOf(firedAtMs),
    ...countdownOf(dueAtMs, nowMs, waiting),
  };
  const answer = { key, state: waiting ? 'waiting' : 'fired', event, ...times };
  return reply.type('application/json').send(stringifyWith(answer, 'data', data));
}

function invalid(detail: string): HttpProblem {
  return new HttpProblem(400, 'invalid_request', detail);
}

function notFound(key: string): never {
  throw new HttpProblem(404, 'timer_not_found', `There is no timer ${quote(key)}.`);
}
