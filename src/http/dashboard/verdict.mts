import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import type { Verdict } from '../../admin/reports/verdict-schema.js';
import { Refused } from './api.mjs';
import { failure, hasJustAsked, needsToken, reading, type Reading } from './connection.mjs';
import { msSince } from './countdown.mjs';
import { byId, code, figures, html, line, note, prose, show, type Child, type Tone } from './dom.mjs';
import { formatBounded, formatSpan, formatTime, t } from './language.mjs';
import { idLink } from './route.mjs';

const NAME = 'order-timeout';
/** A busy database may leave the service with figures this old, which it then gives with a current verdict. */
const OLD_MS = 5000;

interface Answer {
  tone: Tone;
  headline: string;
  advice?: string | null;
  cause?: string | null;
}

/** The answer to "are orders closing on time?". It is green only while the service has just said so. */
export function showVerdict(): void {
  const current = reading();
  const { tone, headline, advice, cause } = answerOf(current);
  const title = tone === 'bad' || tone === 'warn' ? `${headline} · ${NAME}` : NAME;
  if (document.title !== title) document.title = title;
  byId('verdict').dataset.tone = tone;
  show(
    'verdict',
    html(
      'div',
      { class: 'answer' },
      html('h2', { 'aria-live': 'polite' }, headline),
      advice && line(...prose(advice)),
      cause && line(note(code(t.reason(cause)))),
      current && age(current),
    ),
    current?.fresh && keyFigures(current.status),
  );
}

function answerOf(current: Reading | undefined): Answer {
  if (current?.fresh) return spoken(current.status.verdict);
  if (needsToken() || (!failure && (!current || hasJustAsked())))
    return { tone: 'plain', headline: t.checking };
  if (!failure) return { tone: 'warn', ...t.outOfDate };
  if (!(failure instanceof Refused)) return { tone: 'bad', ...t.serviceSilent };
  const { verdict, cause, detail } = failure.problem;
  return verdict ? { ...spoken(verdict), cause } : { tone: 'bad', ...t.statusRefused, cause: detail };
}

function spoken(verdict: Verdict): Answer {
  return { tone: verdict.level, ...t.verdict(verdict) };
}

function age({ status: { serverTime }, fresh }: Reading): Child {
  const ageMs = Math.max(msSince(serverTime), 1000);
  if (fresh && ageMs < OLD_MS) return null;
  return html('p', { class: 'age' }, t.figuresFrom(formatTime(serverTime), formatSpan(ageMs, 'long')));
}

function keyFigures({ rules, lastHour, countLimit }: ReplicaStatus): Child {
  const [oldest] = rules
    .flatMap((rule) => rule.oldestOverdue ?? [])
    .sort((a, b) => b.overdueMs - a.overdueMs);
  const p99Ms = lastHour.minutes.findLast((minute) => minute.p99LatenessMs !== null)?.p99LatenessMs ?? null;
  const stuck = rules.reduce((sum, { failed, blocked }) => sum + failed + blocked, 0);
  const none = rules.some(({ error }) => error !== null) ? '–' : t.none;
  return figures([
    [t.oldestOverdue, oldest ? formatSpan(oldest.overdueMs) : none, ' ', oldest && note(idLink(oldest.id))],
    [t.latestP99, p99Ms === null ? '–' : formatSpan(p99Ms)],
    [t.stuck, formatBounded(stuck, countLimit)],
  ]);
}
