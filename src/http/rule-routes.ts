import { z } from 'zod';
import { findFilterConflict, listRows, MAX_LIMIT } from '../admin/lists/list-rows';
import { CursorError } from '../admin/lists/source';
import { LIST_STATES, rowListSchema } from '../admin/reports/list-schema';
import { positiveDuration } from '../config/settings-fields';
import { describeError, isUnavailable, serverError } from '../database/errors';
import type { Api, App } from './app';
import { body, id, wholeNumber } from './fields';
import { HttpProblem } from './problem';
import { findRule, readAnswer, rowAnswer } from './row-answer';

const rowSchema = {
  summary: 'Read where a row stands with a rule, firing it first if it is overdue',
  params: z.object({ rule: id, id }),
  response: { 200: rowAnswer },
  refusals: { 404: ['rule_not_found', 'row_not_found'] },
};

const listSchema = {
  summary: "List a rule's rows. Fires nothing",
  params: z.object({ rule: id }),
  querystring: body({
    dueWithin: positiveDuration.optional(),
    firedWithin: positiveDuration.optional(),
    state: z.enum(LIST_STATES, `Must be one of ${LIST_STATES.join(', ')}.`).optional(),
    limit: z.coerce.number().pipe(wholeNumber(1, MAX_LIMIT)).optional(),
    cursor: z.string().optional(),
  }),
  response: { 200: rowListSchema },
  refusals: { 404: ['rule_not_found'], 409: ['rule_unreadable'] },
};

export function addRuleRoutes(app: App, api: () => Api): void {
  app.get('/v1/rules/:rule/:id', { schema: rowSchema }, ({ params }) => {
    const { engine, rules } = api();
    return readAnswer(engine, findRule(rules, params.rule), params.id);
  });

  app.get('/v1/rules/:rule', { schema: listSchema }, async ({ params, query }) => {
    const { engine, rules } = api();
    const rule = findRule(rules, params.rule);
    const request = { ...query, dueWithinMs: query.dueWithin, firedWithinMs: query.firedWithin };
    const conflict = findFilterConflict(request);
    if (conflict) throw new HttpProblem(400, 'invalid_request', conflict);
    return listRows({ db: engine.db, rule }, request).catch((error: unknown) => {
      if (error instanceof CursorError)
        throw new HttpProblem(400, 'invalid_request', `cursor: ${error.message}`);
      if (isUnavailable(error) || !serverError(error)) throw error;
      throw new HttpProblem(
        409,
        'rule_unreadable',
        `${rule.name} cannot read its rows: ${describeError(error)}`,
      );
    });
  });
}
