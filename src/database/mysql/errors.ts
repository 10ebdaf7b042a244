import { classifyCode as classifyState, NoAnswerError, type ErrorKind } from '../errors';

export interface MysqlError {
  /** The error number. SQLSTATE says too little: most errors share HY000. */
  code: number;
  message: string;
}

interface Wrapper {
  originalCode?: string;
  originalMessage?: string;
  errno?: number;
  sqlMessage?: string | null;
  code?: string;
  message?: string;
  fatal?: boolean;
  cause?: Wrapper;
  meta?: { driverAdapterError?: Wrapper };
}

/** The number that MySQL's own client gives to a lost link. */
const SERVER_LOST = 2013;
const QUERY_TIMEOUT = 3024;
const DRIVERS_OWN = 45_000;

/** In the shape of the driver's errors, since Prisma passes on the cause of no other. */
class DriverError extends Error {
  readonly sqlState = 'HY000';

  constructor(
    readonly errno: number,
    readonly sqlMessage: string,
  ) {
    super(sqlMessage);
  }
}

export class NoAnswer extends DriverError {
  constructor(cause: unknown) {
    const { sqlMessage, message, code } = cause as Wrapper;
    super(SERVER_LOST, [sqlMessage, message, code].find(Boolean) ?? String(cause));
  }
}

export class TimedOut extends DriverError {
  constructor(limitMs: number) {
    super(QUERY_TIMEOUT, `The statement was cancelled after ${limitMs / 1000} s`);
  }
}

/** What a call to MySQL failed with, wherever Prisma has put it. */
export function mysqlError(error: unknown): MysqlError | undefined {
  let next = error as Wrapper | undefined;
  for (; next && typeof next === 'object'; next = next.meta?.driverAdapterError ?? next.cause) {
    const code = Number(next.originalCode ?? next.errno);
    if (code > 0 && code < DRIVERS_OWN)
      return { code, message: next.originalMessage ?? next.sqlMessage ?? '' };
  }
  return undefined;
}

/** The server itself answered, with an error. */
export function isRefusal(error: unknown): boolean {
  return (mysqlError(error)?.code ?? SERVER_LOST) !== SERVER_LOST;
}

/** The SQLSTATE that Postgres gives for the same trouble, by which the rest of the service tells errors apart. */
const STATES: [state: string, codes: number[]][] = [
  // The link, a shutdown, a killed or idle session.
  ['57P01', [SERVER_LOST, 1043, 1047, 1053, 1152, 1158, 1159, 1160, 1161, 1184, 1927, 3169, 4031]],
  // The login.
  ['28000', [1044, 1045, 1130, 1251, 1698, 1820, 1862, 3118, 3159, 4151]],
  ['3D000', [1049]],
  // Connections, memory, disk, and a failed commit.
  ['53000', [1021, 1030, 1037, 1040, 1041, 1114, 1129, 1135, 1180, 1203, 1226, 1598, 3100]],
  // A read-only server.
  ['25006', [1290, 1836]],
  // A lock wait, and NOWAIT.
  ['55P03', [1205, 3572]],
  // A deadlock, and MariaDB's snapshot isolation.
  ['40001', [1213, 1020]],
  // Grants.
  ['42501', [1142, 1143, 1227, 1370, 1449]],
  ['42703', [1054]],
  ['42P01', [1051, 1109, 1146]],
  // Other names, syntax, and collations that cannot be compared.
  ['42000', [1052, 1055, 1060, 1064, 1066, 1110, 1111, 1136, 1140, 1149, 1176, 1193, 1221, 1222, 1241]],
  ['42000', [1248, 1253, 1267, 1270, 1271, 1273, 1305, 1318, 1356, 1582, 1583, 1584, 1630, 4078]],
  // What the server does not allow, such as a zone without its table, a statement binlog, or a write in a read.
  ['0A000', [1093, 1235, 1288, 1298, 1348, 1422, 1442, 1665, 1792, 3105]],
  // Too large.
  ['54000', [1038, 1153, 1197, 1206]],
  ['57014', [1317, 1969, QUERY_TIMEOUT]],
];

/** Any other number is a row's, such as bad data, a violated constraint or a SIGNAL. */
function stateOf(code: number): string {
  return STATES.find(([, codes]) => codes.includes(code))?.[0] ?? '22000';
}

export function classifyCode(code: number): ErrorKind {
  return classifyState(stateOf(code));
}

/** An error of the driver's or of Prisma's as `classify` reads it. Any other stays as it is. */
export function asServerError(error: unknown): unknown {
  const answer = mysqlError(error);
  if (!answer || (error as { severity?: string }).severity || error instanceof NoAnswerError) return error;
  const { code, message } = answer;
  const original = { errno: code, sqlMessage: message };
  return code === SERVER_LOST
    ? Object.assign(new NoAnswerError(error), original, { message: `no answer from MySQL: ${message}` })
    : Object.assign(new Error(message), original, { code: stateOf(code), severity: 'ERROR' });
}

export function throwAsServerError(error: unknown): never {
  throw asServerError(error);
}
