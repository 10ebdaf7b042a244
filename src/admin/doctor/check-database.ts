import type { Settings } from '../../config/settings';
import { CONNECTIONS, connectionsFor } from '../../config/tuning';
import type { ServerFacts } from '../../database/checks';
import type { Database } from '../../database/database';
import { describeError, isUnavailable, serverError } from '../../database/errors';
import { urlRemedy } from '../../database/url-remedy';
import { ruleDefinitions } from '../../presets/load-rules';
import type { Finding } from '../../rules/finding';
import { checkRules } from './check-rules';
import { checkSharing } from './check-sharing';

export async function checkDatabase(
  db: Database,
  settings: Settings,
  amqpUrls: string[] | undefined,
): Promise<Finding[]> {
  const { product } = db.backend.dialect;
  const subject = product.toLowerCase();
  try {
    const server = await db.backend.checks.describeServer(db);
    if (server.refusal) return [{ level: 'fatal', subject, ...server.refusal }];
    const pending = await db.pendingMigrations();
    const migrated = pending.length === 0;
    const { rules, findings } = await checkRules(db, settings, migrated);
    const allBound = rules.length === ruleDefinitions(db, settings).length;
    return [
      checkServer(subject, server),
      checkMigrations(subject, server, pending),
      ...checkConnectionLimit(subject, db.connectionLimit, rules.length),
      ...findings,
      ...(await checkSharing(db, { settings, rules: allBound ? rules : undefined, amqpUrls, migrated })),
    ];
  } catch (error) {
    if (!isUnavailable(error) && !serverError(error)) throw error;
    const fix = isUnavailable(error)
      ? `Check DATABASE_URL's host, port, user, password and database, and that ${product} is running.`
      : `Check that the user in DATABASE_URL ${db.backend.checks.ownAccess(db)}, and that no table is locked.`;
    return [{ level: 'fatal', subject, message: `${describeError(error)}.`, fix: urlRemedy(error) ?? fix }];
  }
}

function checkServer(subject: string, { version, user, readOnly }: ServerFacts): Finding {
  if (readOnly)
    return {
      level: 'fatal',
      subject,
      message: 'it is read-only.',
      fix: 'Point DATABASE_URL at the primary.',
    };
  return { level: 'ok', subject, message: `connected to ${version} as ${user}.` };
}

function checkMigrations(subject: string, { user, grantToMigrate }: ServerFacts, pending: string[]): Finding {
  if (pending.length === 0) return { level: 'ok', subject, message: 'the migrations are applied.' };
  if (grantToMigrate === undefined)
    return { level: 'ok', subject, message: `"serve" will apply the migrations ${pending.join(', ')}.` };
  return {
    level: 'fatal',
    subject,
    message: `migrations are pending, and ${user} may not apply them.`,
    fix: `Have an administrator run: ${grantToMigrate}`,
  };
}

function checkConnectionLimit(subject: string, limit: number | undefined, rules: number): Finding[] {
  const wanted = Math.ceil(connectionsFor(rules) / (1 - CONNECTIONS.requestShare));
  if (limit === undefined || limit >= wanted) return [];
  return [
    {
      level: 'warning',
      subject,
      message: `with connection_limit=${limit}, a row that waits for a lock can make others late.`,
      fix: `Raise it to ${wanted}, or take it out of DATABASE_URL.`,
    },
  ];
}
