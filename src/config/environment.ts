import { statSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { join } from 'node:path';
import { z } from 'zod';
import { type EnvEntry, parseEnvFile, variablesOf } from './env-file';
import { ConfigError } from './error';
import { readWith } from './fields';
import { cleanValue, readVariable } from './read-variable';
import { bareName, suggest } from './suggest';
import { readTextFile } from './text-file';
import {
  AMQP_URL_EXAMPLE,
  DATABASE_URL_EXAMPLE,
  readAmqpUrls,
  readDatabaseUrl,
  readManagementUrl,
} from './urls';
import type { Variables } from './variables';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'] as const;

export interface Environment {
  databaseUrl?: string;
  amqpUrls?: string[];
  host: string;
  /** 0 takes any free port. */
  port: number;
  apiToken?: string;
  /** May read but not act. */
  apiReadToken?: string;
  logLevel: (typeof LOG_LEVELS)[number];
  managementUrl?: string;
  /** The process's environment over `.env`, for `${NAME}` in the settings file. */
  variables: Variables;
}

const token = z
  .string()
  .regex(/^[!-~]+$/, 'Must be ASCII with no spaces, as it travels in a header. Try: openssl rand -hex 32')
  .optional();

const schema = z.object({
  DATABASE_URL: z.string().transform(readWith(readDatabaseUrl)).optional(),
  AMQP_URL: z.string().transform(readWith(readAmqpUrls)).optional(),
  AMQP_MANAGEMENT_URL: z.string().transform(readWith(readManagementUrl)).optional(),
  HOST: z
    .string()
    .transform((host) => host.replace(/^\[(.*)\]$/, '$1'))
    .refine(
      (host) => isIP(host) !== 0 || /^[\w.-]+$/.test(host),
      'Must be an address or a host name, such as 127.0.0.1 or 0.0.0.0, with no scheme and no port.',
    )
    .default('127.0.0.1'),
  PORT: z
    .string()
    .refine((port) => /^\d+$/.test(port) && Number(port) <= 65535, 'Must be a whole number from 0 to 65535.')
    .transform(Number)
    .default(3000),
  API_TOKEN: token,
  API_READ_TOKEN: token,
  LOG_LEVEL: z
    .string()
    .transform((level) => level.toLowerCase().replace('warning', 'warn'))
    .pipe(z.enum(LOG_LEVELS, `Must be one of ${LOG_LEVELS.join(', ')}.`))
    .default('info'),
});
const NAMES = Object.keys(schema.shape);
/** Those that NAME_FILE may give instead. */
const SECRETS = ['DATABASE_URL', 'AMQP_URL', 'AMQP_MANAGEMENT_URL', 'API_TOKEN', 'API_READ_TOKEN'];
const SPELLINGS = [...NAMES, ...SECRETS.map((name) => `${name}_FILE`)];

/** With `null` for the folder, no `.env` is read. */
export function loadEnvironment(
  cwd: string | null = process.cwd(),
  outer: Variables = process.env,
): Environment {
  const file = join(cwd ?? '', '.env');
  // A folder of that name is a Python virtual environment.
  const hasFile = cwd !== null && statSync(file, { throwIfNoEntry: false })?.isDirectory() === false;
  const entries = hasFile ? parseEnvFile(readTextFile(file), file, outer) : new Map<string, EnvEntry>();
  const variables = variablesOf(entries, outer);

  for (const [typed, { line }] of entries) {
    const meant = SPELLINGS.find(
      (name) => bareName(name) === bareName(typed) && variables[name] === undefined,
    );
    if (meant) throw new ConfigError(`${file}:${line}: ${typed}: Would be ignored. Spell it ${meant}.`);
  }

  const read = (name: string) =>
    cleanValue(SECRETS.includes(name) ? readVariable(variables, name) : variables[name]);
  const { data, error } = schema.safeParse(Object.fromEntries(NAMES.map((name) => [name, read(name)])));
  if (error) {
    const problems = error.issues.map(({ path, message }) => {
      const name = String(path[0]);
      if (cleanValue(variables[name]) === undefined) return `The file in ${name}_FILE: ${message}`;
      const where = outer[name] === undefined ? `${file}:${entries.get(name)?.line ?? 1}` : 'environment';
      return `${where}: ${name}: ${message}`;
    });
    throw new ConfigError(problems.join('\n'));
  }
  if (data.API_READ_TOKEN !== undefined && [undefined, data.API_READ_TOKEN].includes(data.API_TOKEN))
    throw new ConfigError('API_READ_TOKEN is set, so API_TOKEN must be set too, and to another value.');
  return {
    databaseUrl: data.DATABASE_URL,
    amqpUrls: data.AMQP_URL,
    host: data.HOST,
    port: data.PORT,
    apiToken: data.API_TOKEN,
    apiReadToken: data.API_READ_TOKEN,
    logLevel: data.LOG_LEVEL,
    managementUrl: data.AMQP_MANAGEMENT_URL,
    variables,
  };
}

export function requireDatabaseUrl(environment: Environment): string {
  return environment.databaseUrl ?? refuseUnset('DATABASE_URL', DATABASE_URL_EXAMPLE, environment);
}

export function requireAmqpUrls(environment: Environment): string[] {
  return environment.amqpUrls ?? refuseUnset('AMQP_URL', AMQP_URL_EXAMPLE, environment);
}

export function requireTokenBeyondLoopback(environment: Environment): void {
  if (environment.apiToken !== undefined || isLoopback(environment.host)) return;
  throw new ConfigError(
    `HOST is ${environment.host}, which other machines can reach, but API_TOKEN is not set. ` +
      `Set it (try: openssl rand -hex 32), or set HOST=127.0.0.1.${misspellingOf('API_TOKEN', environment)}`,
  );
}

export function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return host.toLowerCase() === 'localhost' || loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

function refuseUnset(name: string, example: string, environment: Environment): never {
  throw new ConfigError(
    `${name} is not set. Set it in the environment or in .env, as in ${name}=${example}.` +
      misspellingOf(name, environment),
  );
}

function misspellingOf(name: string, { variables }: Environment): string {
  const others = Object.keys(variables).filter((other) => other !== name);
  const typed = suggest(name, others);
  return typed ? ` ${typed} is set: did you mean ${name}?` : '';
}
