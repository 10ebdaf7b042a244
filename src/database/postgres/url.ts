import type { ClientConfig } from 'pg';
import { ConfigError, quote } from '../../config/error';
import { positive, readNamedFile } from '../../config/url-parameters';

const CONNECT_TIMEOUT_S = 3;
const TLS_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const TLS_PARAMETER = /^ssl(mode|accept|rootcert|cert|key|identity|password)?=/;

/** Reads the parameters of libpq's and Prisma's URLs that the driver ignores or takes in another sense. */
export class Address {
  /** Prisma's `connection_limit`. */
  readonly connections: number | undefined;
  /** Prisma's way of saying where an application's tables are. */
  readonly schema: string | undefined;
  readonly config: ClientConfig & { connectionTimeoutMillis: number };
  private readonly tlsOptional: boolean;

  constructor(databaseUrl: string) {
    const [, base = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(databaseUrl) ?? [];
    const given = new URLSearchParams(query);
    const mode = tlsMode(given);
    const others = query.split('&').filter((parameter) => !TLS_PARAMETER.test(parameter));
    this.connections = positive(given.get('connection_limit'));
    this.schema = [given.get('schema')].find(Boolean) ?? undefined;
    this.tlsOptional = mode === 'allow' || mode === 'prefer';
    this.config = {
      connectionTimeoutMillis: 1000 * (positive(given.get('connect_timeout')) ?? CONNECT_TIMEOUT_S),
      // Whatever stays in the URL would prevail over `ssl`.
      connectionString: mode ? `${base}?${others.join('&')}` : databaseUrl,
      ...(mode && { ssl: tlsOptions(mode, given) }),
    };
  }

  /** Where TLS is only preferred and the server has none, this and all later connections go without. */
  async connect<T>(attempt: () => Promise<T>): Promise<T> {
    try {
      return await attempt();
    } catch (error) {
      if (!this.tlsOptional || !(error as Error).message.includes('does not support SSL')) throw error;
      this.config.ssl = false;
      return attempt();
    }
  }
}

/** None where the choice is the driver's: by `ssl`, by PGSSLMODE, or in its own libpq mode. */
function tlsMode(given: URLSearchParams): string | undefined {
  if (given.get('uselibpqcompat') === 'true') return undefined;
  const typed = given.get('sslmode');
  if (typed && !TLS_MODES.includes(typed.toLowerCase()))
    throw new ConfigError(
      `DATABASE_URL asks for the sslmode ${quote(typed)}. Write one of ${TLS_MODES.join(', ')}.`,
    );
  if (typed) return typed.toLowerCase();
  if (['sslrootcert', 'sslcert', 'sslkey', 'sslidentity'].some((name) => given.get(name))) return 'require';
  if (!given.get('sslaccept')) return undefined;
  return given.has('ssl') || process.env.PGSSLMODE ? 'require' : 'prefer';
}

/** Unlike libpq, `prefer` and `require` verify the certificate, as they have in every release. */
function tlsOptions(mode: string, given: URLSearchParams): ClientConfig['ssl'] {
  if (mode === 'disable') return false;
  const file = (name: string) => readNamedFile(`DATABASE_URL's ${name}`, given.get(name));
  const acceptsAny = given.get('sslaccept') === 'accept_invalid_certs' && !mode.startsWith('verify');
  return {
    // Prisma means the CA by `sslcert`; beside a key, it is the client's certificate.
    ...(given.get('sslkey')
      ? { ca: file('sslrootcert'), cert: file('sslcert'), key: file('sslkey') }
      : { ca: file('sslrootcert') ?? file('sslcert'), pfx: file('sslidentity') }),
    passphrase: given.get('sslpassword') ?? undefined,
    rejectUnauthorized: mode !== 'no-verify' && !acceptsAny,
  };
}
