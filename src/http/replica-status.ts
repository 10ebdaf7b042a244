import type { ReplicaStatus, Status } from '../admin/reports/status-schema';
import { verdictOf } from '../admin/reports/verdict';
import type { Problem } from '../observe/problems';

const BROKER_PARTS = /^(rabbitmq .*|closer|topology|scheduler|forwarder|event relay)$/;

/** Adds what only this replica knows to be wrong, unless a problem has the same cause. */
export function withDegraded<Report extends Status>(
  status: Report,
  parts: Problem[],
): Report & Pick<ReplicaStatus, 'degraded'> {
  const degraded = parts.filter(({ part }) => !status.problems.some((problem) => covers(problem, part)));
  const troubled = status.verdict.level === 'good' && degraded.length > 0;
  return { ...status, degraded, verdict: troubled ? verdictOf('attention') : status.verdict };
}

function covers({ code, subject }: Status['problems'][number], part: string): boolean {
  switch (code) {
    case 'database_read_only':
      return !BROKER_PARTS.test(part);
    case 'broker_unreachable':
      return BROKER_PARTS.test(part);
    case 'no_consumer':
      return part === 'closer';
    case 'paused':
      return part === 'firing';
    case 'rule_unreadable':
      return !part.startsWith('webhook ') && part.endsWith(` ${subject ?? ''}`);
    case 'webhook_failing':
    case 'webhook_failed':
      return part === `webhook ${subject ?? ''}`;
    default:
      return false;
  }
}
