import { z } from 'zod';
import { describeError, isUnavailable, serverError } from '../database/errors';
import { explanationSchema } from '../admin/reports/explanation-schema';
import { parkedListSchema } from '../admin/reports/parked-schema';
import { replicaStatusSchema } from '../admin/reports/status-schema';
import type { App, Reports } from './app';
import { id } from './fields';
import type { CheckReadiness } from './health-routes';
import { HttpProblem } from './problem';

export function addReportRoutes(app: App, reports: () => Reports, checkReadiness: CheckReadiness): void {
  app.get(
    '/v1/status',
    {
      schema: {
        summary: 'Whether orders close on time, and what is wrong',
        response: { 200: replicaStatusSchema },
      },
    },
    async () => {
      const [status, { degraded }] = await Promise.all([reports().status(), checkReadiness()]);
      return { ...status, degraded };
    },
  );

  // In the query, because a browser cannot put the id ".." in a path.
  app.get(
    '/v1/explain',
    {
      schema: {
        summary: 'Where an id stands with each rule, and its history. Fires nothing',
        querystring: z.object({ id }),
        response: { 200: explanationSchema },
      },
    },
    ({ query }) => reports().explain(query.id),
  );

  app.get(
    '/v1/parked',
    {
      schema: {
        summary: 'The oldest parked messages, which stay parked',
        response: { 200: parkedListSchema },
        refusals: { 503: ['broker_unavailable'] },
      },
    },
    () =>
      reports()
        .listParked()
        .catch((error: unknown) => {
          if (isUnavailable(error) || serverError(error)) throw error;
          throw new HttpProblem(
            503,
            'broker_unavailable',
            `The parked queue cannot be read: ${describeError(error)}`,
          );
        }),
  );
}
