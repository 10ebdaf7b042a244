import type { ConnectionConfig } from 'mariadb';
import { ConfigError, quote } from '../../config/error';
import { positive, readNamedFile } from '../../config/url-parameters';

export interface Address {
  /** Of a Unix socket, which then takes the place of the host and port. */
  path: string | undefined;
  host: string;
  port: number;
  database: string;
  /** Prisma's `connection_limit`. */
  connections: number | undefined;
  login: ConnectionConfig;
  /** TLS is wanted only where the server offers it. */
  tlsOptional: boolean;
}

const CONNECT_TIMEOUT_S = 3;

/** Reads the parameters of Prisma's, MySQL's and JDBC's URLs, so that the shop's own URL can be used as it is. */
export function readAddress(databaseUrl: string): Address {
  const url = new URL(databaseUrl);
  const given = new Map([...url.searchParams].map(([name, value]) => [plain(name), value]));
  const database = decode(url.pathname.slice(1));
  if (database === '') {
    throw new ConfigError(
      'DATABASE_URL names no database. Write it like mysql://user:password@localhost/shop.',
    );
  }
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1') || 'localhost';
  const mode = tlsMode(given);
  return {
    path: given.get('socket') ?? given.get('socketpath'),
    host,
    port: Number(url.port || 3306),
    database,
    connections: positive(given.get('connectionlimit')),
    tlsOptional: mode === 'preferred',
    login: {
      host,
      user: decode(url.username) || given.get('user'),
      password: decode(url.password) || given.get('password'),
      database,
      connectTimeout: 1000 * (positive(given.get('connecttimeout')) ?? CONNECT_TIMEOUT_S),
      // Without TLS, MySQL 8 takes a user's first login only encrypted with the key that it sends.
      allowPublicKeyRetrieval: given.get('allowpublickeyretrieval') !== 'false',
      ssl: tlsOptions(mode, host, given),
    },
  };
}

const TLS_MODES = ['disabled', 'preferred', 'required', 'verifyca', 'verifyidentity'] as const;
type TlsMode = (typeof TLS_MODES)[number];

const TLS_SYNONYMS: Record<string, TlsMode | undefined> = {
  false: 'disabled',
  disable: 'disabled',
  prefer: 'preferred',
  require: 'required',
  acceptinvalidcerts: 'required',
  true: 'verifyidentity',
  strict: 'verifyidentity',
  verifyfull: 'verifyidentity',
};

function tlsMode(given: Map<string, string>): TlsMode {
  const typed = given.get('sslmode') ?? given.get('sslaccept') ?? given.get('ssl');
  if (typed === undefined) {
    if (given.has('sslca') || given.has('sslcert')) return 'verifyidentity';
    return given.get('usessl') === 'true' ? 'required' : 'disabled';
  }
  const mode = TLS_MODES.find((known) => known === plain(typed)) ?? TLS_SYNONYMS[plain(typed)];
  if (typeof mode === 'string') return mode;
  throw new ConfigError(
    `DATABASE_URL asks for the TLS mode ${quote(typed)}. ` +
      'Write ssl-mode=DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.',
  );
}

function tlsOptions(mode: TlsMode, host: string, given: Map<string, string>): ConnectionConfig['ssl'] {
  if (mode === 'disabled') return false;
  const file = (name: string) => readNamedFile(`DATABASE_URL's ${name}`, given.get(name));
  // Prisma means the CA by `sslcert`; beside a key, it is the client's certificate.
  const files = given.has('sslkey')
    ? { ca: file('sslca'), cert: file('sslcert'), key: file('sslkey') }
    : {
        ca: file('sslca') ?? file('sslcert'),
        pfx: file('sslidentity'),
        passphrase: given.get('sslpassword'),
      };
  const checks = {
    host,
    rejectUnauthorized: mode.startsWith('verify'),
    ...(mode === 'verifyca' && { checkServerIdentity: () => undefined }),
  };
  return { ...files, ...checks };
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '');
}

/** A % that starts no escape stands for itself. */
function decode(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}
