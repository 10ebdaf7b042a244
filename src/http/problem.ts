import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply } from 'fastify';
import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import { ActRefusal } from '../admin/acts/act';
import { describeError, isContention, isUnavailable, serverError } from '../database/errors';
import { Refusal } from '../presets/shop/shop';
import { MAX_BODY_BYTES } from './limits';

const MAX_LISTED_FIELDS = 10;

/** An error answer. `code` is stable; `detail` says the cause and the remedy. */
export class HttpProblem extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
    /** Further members of the answer. */
    readonly more: object = {},
  ) {
    super(detail);
  }
}

export function sendProblem(reply: FastifyReply, { status, code, message, more }: HttpProblem): FastifyReply {
  if (status === 503) reply.header('retry-after', '1');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  const body = { type: 'about:blank', title: STATUS_CODES[status], status, code, detail: message, ...more };
  return reply.status(status).type('application/problem+json').serializer(JSON.stringify).send(body);
}

/** For work on the parked queue, where an error that is not the database's is the broker's. */
export function blameBroker(error: unknown): never {
  if (error instanceof ActRefusal || isUnavailable(error) || serverError(error)) throw error;
  throw new HttpProblem(
    503,
    'broker_unavailable',
    `The parked queue cannot be read: ${describeError(error)}`,
  );
}

/** `undefined` for an error that is our own fault. */
export function problemOf(error: unknown): HttpProblem | undefined {
  if (error instanceof HttpProblem) return error;
  if (error instanceof Refusal)
    return new HttpProblem(error.code === 'order_not_found' ? 404 : 409, error.code, error.message);
  if (error instanceof ActRefusal)
    return new HttpProblem(error.code === 'row_not_found' ? 404 : 409, error.code, error.message);
  if (hasZodFastifySchemaValidationErrors(error)) {
    const causes = error.validation.slice(0, MAX_LISTED_FIELDS).map(({ instancePath, message = '' }) => {
      const field = instancePath
        .slice(1)
        .replace(/\/(\d+)/g, '[$1]')
        .replaceAll('/', '.');
      return `${field || (error.validationContext ?? 'body')}: ${message.slice(0, 500)}`;
    });
    return new HttpProblem(400, 'invalid_request', causes.join('\n'));
  }
  if (isUnavailable(error)) {
    return new HttpProblem(
      503,
      'database_unavailable',
      'The database cannot be reached. It is safe to send the same request again.',
    );
  }
  if (isContention(error)) {
    return new HttpProblem(
      503,
      'locked',
      'Another transaction holds a row that this request needs. Nothing changed; try again.',
    );
  }
  const { statusCode = 500, message } = error as FastifyError;
  if (statusCode === 413)
    return new HttpProblem(413, 'body_too_large', `body: Send at most ${MAX_BODY_BYTES} bytes.`);
  return statusCode < 500 ? new HttpProblem(statusCode, 'invalid_request', message) : undefined;
}
