import { pino } from 'pino';
import type { Log } from './log';

type Write = (...args: unknown[]) => unknown;

interface AppLogger {
  info?: Write;
  /** Nest's name for `info`. */
  log?: Write;
  warn?: Write;
  error?: Write;
  child?: unknown;
  transports?: unknown;
}

interface Entry {
  level: 'info' | 'warn' | 'error';
  msg: string;
}

/** Sends each entry to the logger of the app that runs the service, which applies its own level. */
export function logTo(logger: AppLogger): Log {
  const write = (line: string): void => {
    const { level, msg, ...fields } = JSON.parse(line) as Entry;
    try {
      (logger[level] ?? logger.log)?.apply(logger, argumentsFor(logger, msg, fields));
    } catch {
      // Entries are written between a commit and its acknowledgement, which a broken logger must not cut short.
    }
  };
  return pino({ base: null, timestamp: false, formatters: { level: (level) => ({ level }) } }, { write });
}

function argumentsFor({ transports, child }: AppLogger, message: string, fields: object): unknown[] {
  // winston
  if (transports !== undefined) return [message, fields];
  // pino, and so Fastify; bunyan
  if (child !== undefined) return [fields, message];
  // Nest takes a second argument for a context or a stack, but every logger takes one line of text.
  const details = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : '';
  return [`order-timeout: ${message}${details}`.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escape)];
}

function escape(character: string): string {
  return `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
}
