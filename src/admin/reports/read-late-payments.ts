import { sortOut } from '../../events/late-payments/check-page';
import { readNoticed } from '../../events/late-payments/closes';
import { readScanError } from '../../events/late-payments/scans';
import { ruleFailure, type Installation } from './installation';
import { COUNT_LIMIT, type LatePaymentStatus } from './status-schema';

const LISTED = 10;

/** For each rule with `latePayment`, the rows that were noticed in the last day and are still paid. */
export async function readLatePayments({ db, rules }: Installation): Promise<LatePaymentStatus[]> {
  const statuses: LatePaymentStatus[] = [];
  for (const rule of rules) {
    const settings = rule.definition.latePayment;
    if (!settings) continue;
    const noticed = [...new Set(await readNoticed(db, rule.name, COUNT_LIMIT))];
    const now = await sortOut({ engine: { db }, rule, settings }, noticed).catch((error: unknown) => ({
      paid: noticed,
      error: ruleFailure(error),
    }));
    const stillPaid = new Set(now.paid);
    const ids = noticed.filter((id) => stillPaid.has(id));
    const error = now.error ?? (await readScanError(db, rule.name));
    statuses.push({ rule: rule.name, count: ids.length, ids: ids.slice(0, LISTED), error });
  }
  return statuses;
}
