import { z } from 'zod';
import { replicaStatusSchema } from '../admin/reports/status-schema';
import { verdictOf } from '../admin/reports/verdict';
import type { Verdict } from '../admin/reports/verdict-schema';
import { duration } from '../config/fields';
import { describeError, isUnavailable } from '../database/errors';
import type { App, Reports } from './app';
import type { CheckReadiness } from './health-routes';
import { HttpProblem } from './problem';
import { withDegraded } from './replica-status';

const schema = {
  summary: 'Whether orders close on time, and what is wrong',
  querystring: z.object({
    maxWait: duration
      .optional()
      .meta({ description: 'After this long, give the previous figures with the verdict "slow".' }),
  }),
  response: { 200: replicaStatusSchema },
  refusals: { 503: ['status_slow'] },
};

export function addStatusRoute(app: App, reports: () => Reports, checkReadiness: CheckReadiness): void {
  app.get('/v1/status', { schema }, async ({ query, mayAct }) => {
    const readiness = checkReadiness();
    let status;
    try {
      status = await reports().status(query.maxWait);
    } catch (error) {
      if (isUnavailable(error))
        throw noFigures('database_unavailable', 'database_unavailable', describeError(error));
      if (!(error instanceof HttpProblem)) throw error;
      const outage = (await readiness).degraded.find(({ part }) => part === 'postgres');
      throw noFigures(
        error.code,
        outage ? 'database_unavailable' : 'not_started',
        outage?.reason ?? error.message,
      );
    }
    if (!status) throw noFigures('status_slow', 'slow', null);
    return { ...withDegraded(status, (await readiness).degraded), mayAct };
  });
}

function noFigures(code: string, verdictCode: Verdict['code'], cause: string | null): HttpProblem {
  const verdict = verdictOf(verdictCode);
  return new HttpProblem(503, code, `${verdict.message} ${verdict.advice ?? ''}`, { verdict, cause });
}
