import { createHash } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { MAX_REASON_LENGTH, type Origin } from '../admin/acts/act';

const REASON_REMEDY = `Must be text of at most ${MAX_REASON_LENGTH} characters.`;
const KEY_REMEDY = 'Must be 1 to 255 ASCII characters, such as a UUID.';

export const reason = z
  .string(REASON_REMEDY)
  .max(MAX_REASON_LENGTH, REASON_REMEDY)
  .refine((text) => !/[\0\p{Cs}]/u.test(text), 'Must not hold a NUL or half a surrogate pair.')
  .nullish()
  .meta({ description: 'Why. It is kept with the act.' });

/** The headers that every act takes. */
export const actHeaders = z.looseObject({
  'idempotency-key': z
    .string()
    .regex(/^[ -~]{1,255}$/, KEY_REMEDY)
    .optional()
    .meta({ description: 'A request that is repeated with the same key acts once.' }),
  'order-timeout-via': z
    .literal('dashboard', 'Must be "dashboard", or be left out.')
    .optional()
    .meta({ description: 'Sent by the dashboard, so that its acts are recorded as its own.' }),
});

/** For a route whose schema has `actHeaders`. */
export function originOf(request: FastifyRequest, reason: string | null | undefined): Origin {
  const { method, routeOptions, params, body, headers } = request;
  const key = headers['idempotency-key'] as string | undefined;
  const digest = createHash('sha256')
    .update(JSON.stringify([method, routeOptions.url, params, body ?? {}]))
    .digest('hex');
  return {
    via: headers['order-timeout-via'] ? 'dashboard' : 'http',
    reason,
    idempotency: key === undefined ? undefined : { key, digest },
  };
}
