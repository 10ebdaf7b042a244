import { STATUS_CODES } from 'node:http';
import { fastifySwagger } from '@fastify/swagger';
import type { FastifySchema } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { description, version } from '../config/manifest';
import { isApiRoute } from './access';
import type { App } from './app';

/** The codes of a route's error answers, by status. */
type Refusals = Record<number, string[]>;

declare module 'fastify' {
  interface FastifySchema {
    /** Beyond those that any route can give. */
    refusals?: Refusals;
  }
}

const OF_ANY_ROUTE: Refusals = { 403: ['forbidden_origin'], 500: ['internal_error'] };
const OF_THE_API: Refusals = {
  400: ['invalid_request'],
  401: ['unauthorized'],
  503: ['not_started', 'database_unavailable', 'locked'],
};
const OF_A_BODY: Refusals = { 403: ['read_only'], 413: ['body_too_large'], 415: ['unsupported_media_type'] };

/** Describes the routes that later plugins add, from their zod schemas. */
export function describeRoutes(app: App): void {
  void app.register(fastifySwagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'order-timeout', description, version },
      components: {
        securitySchemes: {
          apiToken: {
            type: 'http',
            scheme: 'bearer',
            description: 'API_TOKEN, where it is set. API_READ_TOKEN serves for GET.',
          },
        },
      },
    },
    transform: (route) =>
      jsonSchemaTransform({
        ...route,
        schema: withRefusals(route.schema, route.url, route.route.method === 'GET'),
      }),
  });
}

export function addOpenApiRoute(app: App): void {
  const schema = { summary: 'This description', response: { 200: z.record(z.string(), z.unknown()) } };
  app.get('/openapi.json', { schema }, () => ({ ...app.swagger() }));
}

function withRefusals(
  { refusals = {}, ...schema }: FastifySchema,
  url: string,
  isGet: boolean,
): FastifySchema {
  const isApi = isApiRoute(url);
  const codes = new Map<string, string[]>();
  for (const group of [refusals, OF_ANY_ROUTE, isApi ? OF_THE_API : {}, isGet ? {} : OF_A_BODY]) {
    for (const [status, more] of Object.entries(group))
      codes.set(status, [...(codes.get(status) ?? []), ...more]);
  }
  const problems = Object.fromEntries(
    [...codes].map(([status, list]) => [status, problemAnswer(status, list)]),
  );
  const security = isApi ? [{ apiToken: [] }] : [];
  return { ...schema, security, response: { ...(schema.response as object), ...problems } };
}

function problemAnswer(status: string, codes: string[]): object {
  const schema = z.looseObject({
    type: z.string(),
    title: z.string(),
    status: z.literal(Number(status)),
    code: z.enum(codes),
    detail: z.string().meta({ description: 'The cause and the remedy.' }),
  });
  return { description: STATUS_CODES[status], content: { 'application/problem+json': { schema } } };
}
