import { brokerNames } from '../../broker/names';
import {
  requireAmqpUrls,
  requireDatabaseUrl,
  requireTokenBeyondLoopback,
  type Environment,
} from '../../config/environment';
import { ConfigError } from '../../config/error';
import type { Settings } from '../../config/settings';
import { openDatabase } from '../../database/open';
import { waitQueuesFor } from '../../presets/wait-queues';
import type { Finding } from '../../rules/finding';
import { checkBroker } from './check-broker';
import { checkDatabase } from './check-database';
import { checkIntent } from './check-intent';
import { checkManagement } from './check-management';

/** Every check, each going ahead whatever the others find. It changes nothing. */
export async function runDoctor(environment: Environment, settings: Settings): Promise<Finding[]> {
  const { namespace } = settings;
  const checks: (() => Promise<Finding[]> | Finding[])[] = [
    () => {
      requireTokenBeyondLoopback(environment);
      return [];
    },
    () => checkIntent(settings),
    () => {
      const db = openDatabase(requireDatabaseUrl(environment), { connections: 2, namespace });
      return checkDatabase(db, settings, environment.amqpUrls).finally(() => db.close());
    },
    () =>
      settings.brokerOff
        ? [{ level: 'ok', subject: 'broker', message: 'it is off, so the sweep fires the rules.' }]
        : checkBroker(requireAmqpUrls(environment), waitQueuesFor(settings), namespace),
    () => {
      const { managementUrl, amqpUrls } = environment;
      return managementUrl && amqpUrls && !settings.brokerOff
        ? checkManagement(managementUrl, amqpUrls, brokerNames(namespace))
        : [];
    },
  ];
  const results = checks.map(async (check): Promise<Finding[]> => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return [{ level: 'fatal', subject: 'environment', message: error.message }];
    }
  });
  return (await Promise.all(results)).flat();
}
