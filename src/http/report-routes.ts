import { z } from 'zod';
import { explanationSchema } from '../admin/reports/explanation-schema';
import { parkedListSchema } from '../admin/reports/parked-schema';
import type { App, Reports } from './app';
import { id } from './fields';
import { blameBroker } from './problem';

export function addReportRoutes(app: App, reports: () => Reports): void {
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
    () => reports().listParked().catch(blameBroker),
  );
}
