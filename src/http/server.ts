import { fastify } from 'fastify';
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod';
import { describeError } from '../database/errors';
import type { Log } from '../observe/log';
import { activeTraceContext, withinTrace } from '../observe/spans';
import { readTraceContext } from '../observe/trace-context';
import { checkAccess, type Tokens } from './access';
import { addActRoutes } from './act-routes';
import type { Api, App } from './app';
import { addDashboardRoutes } from './dashboard-routes';
import { addHealthRoutes, type CheckReadiness } from './health-routes';
import { MAX_BODY_BYTES } from './limits';
import { addOpenApiRoute, describeRoutes } from './openapi';
import { HttpProblem, problemOf, sendProblem } from './problem';
import { addRepairRoutes } from './repair-routes';
import { addReportRoutes } from './report-routes';
import { addRuleRoutes } from './rule-routes';
import { addShopRoutes } from './shop-routes';
import { addStatusRoute } from './status-route';
import { addTimerRoutes } from './timer-routes';

export interface ServerParts {
  tokens: Tokens;
  log: Log;
  /** The metrics, in Prometheus's text format. */
  scrape: () => Promise<string>;
  checkReadiness: CheckReadiness;
  /** The server listens before Postgres answers, and in a dry run. Until there is an `Api`, this says why. */
  api(): Api | { unavailable: string };
}

export function createServer(parts: ServerParts): App {
  const app: App = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 30_000,
    // Long enough that it is zod which refuses a long id, and says why.
    routerOptions: { maxParamLength: 16 * 1024 },
    frameworkErrors: (error, _request, reply) => {
      sendProblem(reply, new HttpProblem(400, 'invalid_request', error.message));
    },
  }).withTypeProvider<ZodTypeProvider>();
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
  readJsonBodies(app);
  answerWithProblems(app, parts.log);
  app.decorateRequest('mayAct', false);
  app.addHook('onRequest', (request, reply, done) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    request.mayAct = checkAccess(request, parts.tokens);
    done();
  });
  // So that the wake-up of an order or a timer carries the caller's trace. Instrumentation of `http` has done it already.
  app.addHook('preHandler', ({ headers }, _reply, done) =>
    withinTrace(activeTraceContext() ? undefined : readTraceContext(headers), done),
  );
  describeRoutes(app);
  void app.register((routes, _options, done) => {
    addRoutes(routes.withTypeProvider<ZodTypeProvider>(), parts);
    done();
  });
  return app;
}

function addRoutes(app: App, parts: ServerParts): void {
  const api = (): Api => {
    const current = parts.api();
    if ('unavailable' in current) throw new HttpProblem(503, 'not_started', current.unavailable);
    return current;
  };
  addHealthRoutes(app, parts.checkReadiness, parts.scrape);
  addOpenApiRoute(app);
  addDashboardRoutes(app);
  addStatusRoute(app, () => api().reports, parts.checkReadiness);
  addReportRoutes(app, () => api().reports);
  addRuleRoutes(app, api);
  addActRoutes(app, api);
  addRepairRoutes(app, api);
  addTimerRoutes(app, () => api().timers);
  addShopRoutes(app, () => {
    const { shop } = api();
    if (shop) return shop;
    throw new HttpProblem(
      404,
      'shop_off',
      'The bundled shop is off. Add a "shop" key to the settings file to run it.',
    );
  });
}

function readJsonBodies(app: App): void {
  const parseJson = app.getDefaultJsonParser('error', 'ignore');
  app.decorateRequest('bodyText', '');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>(
    /^application\/([\w.-]+\+)?json\b/,
    { parseAs: 'string' },
    (request, text, done) => {
      request.bodyText = text.replace(/^\uFEFF/, '');
      // Many clients send the header on a POST that has no body, as a cancellation does.
      if (text === '') return done(null, undefined);
      void parseJson(request, request.bodyText, done);
    },
  );
  app.addContentTypeParser<string>('*', { parseAs: 'string' }, (_request, text, done) => {
    const remedy = 'Send JSON, with the header "content-type: application/json".';
    done(text === '' ? null : new HttpProblem(415, 'unsupported_media_type', remedy), undefined);
  });
}

function answerWithProblems(app: App, log: Log): void {
  app.setNotFoundHandler((_request, reply) =>
    sendProblem(
      reply,
      new HttpProblem(404, 'route_not_found', 'There is no such route. /openapi.json lists them.'),
    ),
  );
  app.setErrorHandler((error, { method, routeOptions }, reply) => {
    const problem = problemOf(error);
    const entry = { method, route: routeOptions.url, reason: describeError(error) };
    if (!problem) log.error(entry, 'a request failed');
    else if (problem !== error && problem.status === 503) log.warn(entry, 'a request must be sent again');
    return sendProblem(
      reply,
      problem ?? new HttpProblem(500, 'internal_error', "The service's log has the cause."),
    );
  });
}
