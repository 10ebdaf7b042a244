import { z } from 'zod';
import { loadEnvironment, type Environment } from './environment';
import { ConfigError } from './error';
import { duration, readWith } from './fields';
import type { Settings } from './settings';
import { section } from './settings-fields';
import { readSettings } from './settings-object';
import { readAmqpUrls, readDatabaseUrl } from './urls';
import type { Variables } from './variables';

const text = z.string('Must be text.');

const databaseUrlOption = text.transform(readWith(readDatabaseUrl));

const settingsOption = z.union(
  [text, z.custom<object>((value) => typeof value === 'object' && value !== null && !Array.isArray(value))],
  "Must be an object of the settings file's shape, or the file's path.",
);

const PORT = 'Must be a whole number from 0 to 65535.';

const serviceOptions = section({
  databaseUrl: databaseUrlOption.optional(),
  amqpUrl: z
    .preprocess(
      (urls) => (Array.isArray(urls) ? urls.join(',') : urls),
      text.transform(readWith(readAmqpUrls)),
    )
    .optional(),
  settings: settingsOption.optional(),
  http: section({
    port: z.int(PORT).min(0, PORT).max(65535, PORT),
    host: text.optional(),
    apiToken: text.optional(),
  }).optional(),
  migrate: z.boolean('Must be true or false.').default(true),
  logger: z
    .custom<object>(
      (logger) => typeof (logger as { warn?: unknown } | null)?.warn === 'function',
      'Must be a logger, such as console or one from pino, winston or Nest.',
    )
    .optional(),
});

export interface LibraryOptions {
  environment: Environment;
  settings: Settings;
  applyMigrations: boolean;
  listens: boolean;
}

/** Of the process's variables it takes only those that it needs: PORT and LOG_LEVEL are the app's own. */
export function readServiceOptions(given: unknown, variables: Variables = process.env): LibraryOptions {
  const { databaseUrl, amqpUrl, http, migrate, ...options } = readOptions(serviceOptions, given);
  const settings = readSettings(options.settings, variables);
  const inherit = (name: string, value?: string): Variables =>
    value === undefined
      ? { [name]: variables[name], [`${name}_FILE`]: variables[`${name}_FILE`] }
      : { [name]: value };
  const environment = loadEnvironment(null, {
    ...inherit('DATABASE_URL', databaseUrl),
    ...(!settings.brokerOff && inherit('AMQP_URL', amqpUrl?.join(','))),
    ...(http && {
      PORT: String(http.port),
      HOST: http.host,
      ...inherit('API_TOKEN', http.apiToken),
      ...inherit('API_READ_TOKEN'),
      ...inherit('AMQP_MANAGEMENT_URL'),
    }),
  });
  if (!environment.databaseUrl) throw unset('databaseUrl', 'DATABASE_URL');
  if (!environment.amqpUrls && !settings.brokerOff) throw unset('amqpUrl', 'AMQP_URL');
  return { environment, settings, applyMigrations: migrate, listens: http !== undefined };
}

const testOptions = section({
  databaseUrl: z.string('Is required. Give the URL of a test database.').transform(readWith(readDatabaseUrl)),
  settings: settingsOption.optional(),
  ahead: duration.default(0),
});

export interface TestOptions {
  databaseUrl: string;
  settings: Settings;
  aheadMs: number;
}

export function readTestOptions(given: unknown): TestOptions {
  const { databaseUrl, settings, ahead } = readOptions(testOptions, given);
  return { databaseUrl, settings: readSettings(settings, process.env), aheadMs: ahead };
}

function readOptions<Options>(schema: z.ZodType<Options>, given: unknown): Options {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  throw new ConfigError(
    error.issues.map(({ path, message }) => `${['options', ...path].join('.')}: ${message}`).join('\n'),
  );
}

function unset(option: string, variable: string): ConfigError {
  return new ConfigError(
    `options.${option}: Is required, because ${variable} is not set. The library does not read .env.`,
  );
}
