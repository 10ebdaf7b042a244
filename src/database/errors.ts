export interface ServerError {
  /** The SQLSTATE. */
  code: string;
  message: string;
  severity?: string;
}

interface Wrapper {
  originalCode?: string;
  originalMessage?: string;
  code?: string;
  severity?: string;
  message?: string;
  kind?: string;
  cause?: Wrapper;
  meta?: { driverAdapterError?: Wrapper };
}

/** The chain from Prisma's error down to the driver's; where each sits differs by kind of call. */
function* unwrap(error: unknown): Generator<Wrapper> {
  let next = error as Wrapper | undefined;
  for (; next && typeof next === 'object'; next = next.meta?.driverAdapterError ?? next.cause) yield next;
}

/** What Postgres itself answered, if it did. */
export function serverError(error: unknown): ServerError | undefined {
  for (const { originalCode, originalMessage, code, severity, message } of unwrap(error)) {
    if (originalCode) return { code: originalCode, message: originalMessage ?? '', severity };
    if (code && severity) return { code, message: message ?? '', severity };
  }
  return undefined;
}

/**
 * Whose trouble an error is.
 * - `outage`: the database's. It is out of reach or cannot work, and nothing is wrong with the statement.
 * - `rule`: the statement's, such as a missing grant, table or column, or running out of time.
 * - `row`: one row's, such as bad data, a violated constraint or a RAISE.
 * - `lock`: one row's as well, but the same work may succeed once another transaction has ended.
 */
export type ErrorKind = 'outage' | 'rule' | 'row' | 'lock';

/** By SQLSTATE. The first match counts, and any other code is a row's. */
const KINDS: [RegExp, ErrorKind][] = [
  // Connection, login, missing database, resources, shutdown, I/O, read-only, and idle in transaction.
  [/^(08|28|3D000|53[0-3]|57P|58|25006|25P03)/, 'outage'],
  [/^(55P03|40P01|40001)/, 'lock'],
  [/^(0A|25|3F|42|53|54|57014|HV)/, 'rule'],
];

/** The one place where errors are told apart. */
export function classify(error: unknown): ErrorKind {
  if (error instanceof NoAnswerError) return 'outage';
  if (error instanceof WriteInReadError) return 'rule';
  const answer = serverError(error);
  if (!answer) return 'rule';
  return isAboutStatement(answer) ? 'rule' : classifyCode(answer.code);
}

export function classifyCode(sqlState: string): ErrorKind {
  return KINDS.find(([codes]) => codes.test(sqlState))?.[1] ?? 'row';
}

/**
 * Class 08 also covers a parameter too many, and a foreign server that is down; the session lives through both.
 * PgBouncer reports all of its own trouble as 08P01.
 */
function isAboutStatement({ code, severity, message }: ServerError): boolean {
  return code === '08P01' ? /\bbind\b/i.test(message) : code.startsWith('08') && severity === 'ERROR';
}

export const isUnavailable = (error: unknown): boolean => classify(error) === 'outage';

export const isContention = (error: unknown): boolean => classify(error) === 'lock';

export const isTimeout = (error: unknown): boolean => serverError(error)?.code === '57014';

/** A statement wrote or locked in a transaction that we made read-only. A standby answers with the same code. */
export class WriteInReadError extends Error {
  constructor(cause: unknown) {
    super(describeError(cause), { cause });
  }
}

/** A call to Postgres failed with no answer from it. If that call was a COMMIT, its outcome is unknown. */
export class NoAnswerError extends Error {
  constructor(cause: unknown) {
    super(`no answer from the database: ${describeError(cause)}`);
  }
}

/** One line, without Prisma's preamble. */
export function describeError(error: unknown): string {
  const { message, code } = error as Wrapper;
  const lastLine = message
    ?.trim()
    .split('\n')
    .at(-1)
    ?.replace(/^Raw query failed\. .*? Message: `(.*)`$/, '$1');
  return [serverError(error)?.message, lastLine, code].find(Boolean) ?? String(error);
}
