import { Refused } from './api.mjs';
import { code, html } from './dom.mjs';
import { t } from './language.mjs';

/** Why a request failed, in the reader's language. The service's own text follows where ours cannot say it all. */
export function refusal(error: unknown): HTMLElement {
  if (!(error instanceof Refused)) return html('p', { class: 'bad' }, t.noAnswer);
  const { code: kind, detail } = error.problem;
  const words = (t.refusals as Record<string, string | undefined>)[kind];
  const needsDetail =
    words === undefined || ['invalid_request', 'not_fired', 'rule_unreadable'].includes(kind);
  return html('p', { class: 'bad' }, words ?? t.refused, ' ', needsDetail && code(t.reason(detail)));
}
