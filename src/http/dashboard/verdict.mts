import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { code, figures, html, idLink, show } from './dom.mjs';
import { formatCount, formatSpan, t } from './language.mjs';

/** The answer to "are orders closing on time?", and each problem with its remedy. */
export function showVerdict(status: ReplicaStatus): void {
  const { onTime, pausedSince, problems, degraded, rules, webhooks, lastHour } = status;
  const [oldest] = rules
    .flatMap((rule) => rule.oldestOverdue ?? [])
    .sort((a, b) => b.overdueMs - a.overdueMs);
  const p99Ms = lastHour.minutes.findLast((minute) => minute.p99LatenessMs !== null)?.p99LatenessMs ?? null;
  const failures = [...rules, ...webhooks].reduce((sum, { failed }) => sum + failed, 0);
  const [tone, answer] = onTime ? ['good', t.onTime] : pausedSince ? ['warn', t.paused] : ['bad', t.late];
  show(
    'verdict',
    html(
      'div',
      { class: 'answer' },
      html('h2', { class: tone }, answer),
      figures([
        [t.oldestOverdue, oldest ? formatSpan(oldest.overdueMs) : t.none, oldest && idLink(oldest.id)],
        [t.latestP99, p99Ms === null ? '–' : formatSpan(p99Ms)],
        [t.failures, formatCount(failures)],
      ]),
    ),
    html(
      'ul',
      { class: 'problems' },
      ...problems.map((problem) => entry(problem.subject, t.problem(problem), problem.detail)),
      // A pause is among the problems already.
      ...degraded
        .filter(({ part }) => part !== 'firing')
        .map(({ part, reason }) => entry(part, reason, null)),
    ),
  );
}

function entry(subject: string | null, message: string, detail: string | null): HTMLElement {
  return html(
    'li',
    {},
    subject && html('span', { class: 'tag' }, subject),
    message,
    detail && html('p', { class: 'note' }, code(detail)),
  );
}
