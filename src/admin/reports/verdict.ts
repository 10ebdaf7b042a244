import { quote } from '../../config/error';
import type { RuleStatus, StatusProblem } from './status-schema';
import type { Verdict } from './verdict-schema';

interface Wording {
  level: Verdict['level'];
  /** `rules` names them, as in `the rule "close"`. */
  message: (rules: string) => string;
  advice?: string;
}

const WORDINGS: Record<Verdict['code'], Wording> = {
  database_unavailable: {
    level: 'bad',
    message: () => 'Nothing can close: the database does not answer.',
    advice:
      'Orders stay open and keep their stock, and close once it is back. Check DATABASE_URL, and that the database is running.',
  },
  not_started: {
    level: 'bad',
    message: () => 'This replica closes nothing yet: it has not started.',
    advice: 'Its /readyz says what it waits for.',
  },
  database_read_only: {
    level: 'bad',
    message: () => 'Nothing can close: the database is read-only.',
    advice: 'Orders stay open and keep their stock until it takes writes again.',
  },
  no_replica: {
    level: 'bad',
    message: () => 'Nothing can close: no replica is running.',
    advice: 'Orders stay open and keep their stock until "order-timeout serve" runs with these settings.',
  },
  broker_down: {
    level: 'bad',
    message: () => 'Nothing can close: no wake-ups come from RabbitMQ, and the sweep is off.',
    advice:
      'Orders stay open and keep their stock. Check AMQP_URL and that RabbitMQ is running, or turn "sweep" on.',
  },
  rule_unreadable: {
    level: 'bad',
    message: (rules) => `Nothing fires for ${rules}, whose rows cannot be read.`,
    advice: 'Its rows stay as they are. "order-timeout doctor" checks the rule against its table.',
  },
  braked: {
    level: 'bad',
    message: (rules) => `The brake has stopped ${rules}.`,
    advice: 'Rows that fall due stay as they are until someone resumes it.',
  },
  paused: {
    level: 'warn',
    message: () => 'Nothing closes: firing is paused.',
    advice: 'Orders stay open and keep their stock. Those that fall due close when it is resumed.',
  },
  late: {
    level: 'bad',
    message: (rules) => `Rows are overdue for ${rules}.`,
    advice: 'They stay as they are until it fires. "order-timeout explain ID" says what holds one back.',
  },
  rule_paused: {
    level: 'warn',
    message: (rules) => `Firing is paused for ${rules}.`,
    advice: 'Rows that fall due stay as they are until someone resumes it.',
  },
  rows_stuck: {
    level: 'warn',
    message: (rules) => `Some rows are stuck for ${rules}.`,
    advice: 'They are tried again by themselves, and other rows are not held up.',
  },
  sweep_only: {
    level: 'warn',
    message: () =>
      'Orders close a few seconds late: no wake-ups come from RabbitMQ, so the sweep finds them.',
    advice: 'Check AMQP_URL, and that RabbitMQ is running.',
  },
  slow: {
    level: 'warn',
    message: () => 'It is not known whether orders are closing on time: the database is slow to report.',
    advice: 'Look for a locked table or a long transaction.',
  },
  attention: { level: 'warn', message: () => 'Orders are closing on time, but something needs attention.' },
  on_time: { level: 'good', message: () => 'Orders are closing on time.' },
};

export function verdictOf(code: Verdict['code'], rules: string[] = []): Verdict {
  const { level, message, advice = null } = WORDINGS[code];
  const named = `the ${rules.length > 1 ? 'rules' : 'rule'} ${new Intl.ListFormat('en').format(rules.map((rule) => quote(rule)))}`;
  return { level, code, rules, message: message(named), advice };
}

/** What can keep every rule from firing, beside the problems. */
export interface Vitals {
  replicaRuns: boolean;
  sweeps: boolean;
  readOnly: boolean;
}

/** The worst thing that is true. */
export function judge(problems: StatusProblem[], { replicaRuns, sweeps }: Vitals): Verdict {
  const having = (...codes: StatusProblem['code'][]) => problems.filter(({ code }) => codes.includes(code));
  const ofAll = (code: Verdict['code'], ...codes: StatusProblem['code'][]): Verdict | undefined =>
    having(...codes).length > 0 ? verdictOf(code) : undefined;
  const ofRules = (code: Verdict['code'], ...codes: StatusProblem['code'][]): Verdict | undefined => {
    const rules = new Set(having(...codes).flatMap(({ subject }) => subject ?? []));
    return rules.size > 0 ? verdictOf(code, [...rules]) : undefined;
  };
  return (
    ofAll('database_read_only', 'database_read_only') ??
    (replicaRuns ? undefined : verdictOf('no_replica')) ??
    (sweeps ? undefined : ofAll('broker_down', 'broker_unreachable', 'no_consumer')) ??
    ofRules('rule_unreadable', 'rule_unreadable') ??
    ofRules('braked', 'braked') ??
    ofAll('paused', 'paused') ??
    ofRules('late', 'overdue') ??
    ofRules('rule_paused', 'rule_paused') ??
    ofRules('rows_stuck', 'rows_failed', 'rows_blocked') ??
    ofAll('sweep_only', 'broker_unreachable', 'no_consumer') ??
    verdictOf(problems.length > 0 ? 'attention' : 'on_time')
  );
}

export function isOnTime({ level, code }: Verdict): boolean {
  return level !== 'bad' && !['paused', 'rule_paused', 'slow'].includes(code);
}

/** Two rounds of the default sweep: by then even a lost wake-up has been made up for. */
export const LATE_MS = 10_000;

/** How one rule is doing, apart from what stops them all. */
export function levelOf(rule: Omit<RuleStatus, 'level'>): Verdict['level'] {
  if (rule.error !== null || rule.pause?.byBrake) return 'bad';
  if (rule.pause) return 'warn';
  if ((rule.oldestOverdue?.overdueMs ?? 0) > LATE_MS) return 'bad';
  return rule.failed + rule.blocked > 0 ? 'warn' : 'good';
}
