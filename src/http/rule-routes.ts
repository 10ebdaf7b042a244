import { z } from 'zod';
import { quote } from '../config/error';
import { timestampOf } from '../admin/reports/timestamp';
import { readRow, ROW_STATES } from '../firing/read-row';
import { tableLabel } from '../database/rule/rule';
import type { Api, App } from './app';
import { countdown, countdownOf, id, timestamp } from './fields';
import { HttpProblem } from './problem';

const schema = {
  summary: 'Read where a row stands with a rule, firing it first if it is overdue',
  params: z.object({ rule: id, id }),
  response: { 200: z.object({ state: z.enum(ROW_STATES), dueAt: timestamp.nullable(), ...countdown }) },
  refusals: { 404: ['rule_not_found', 'row_not_found'] },
};

export function addRuleRoutes(app: App, api: () => Api): void {
  app.get('/v1/rules/:rule/:id', { schema }, async ({ params }) => {
    const { engine, rules } = api();
    const rule = rules.find(params.rule);
    if (!rule) throw new HttpProblem(404, 'rule_not_found', rules.explainUnknown(params.rule));
    const reading = await readRow(engine, rule, params.id);
    if (!reading) {
      throw new HttpProblem(
        404,
        'row_not_found',
        `${tableLabel(rule.table)} has no row with the id ${quote(params.id)}.`,
      );
    }
    const { state, dueAtMs, nowMs } = reading;
    const running = state === 'waiting' || (state === 'ineligible' && dueAtMs === null);
    return { state, dueAt: timestampOf(dueAtMs), ...countdownOf(dueAtMs, nowMs, running) };
  });
}
