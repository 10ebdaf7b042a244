import { tlsRemedy } from '../config/tls-failure';
import { describeError, isUnavailable, serverError } from './errors';

const POSTGRES = {
  ca: 'sslrootcert=FILE',
  clientCertificate: 'sslcert=FILE&sslkey=FILE',
  on: 'sslmode=verify-full',
  off: 'sslmode=disable',
};
const MYSQL = {
  ca: 'ssl-ca=FILE',
  clientCertificate: 'ssl-cert=FILE&ssl-key=FILE',
  on: 'ssl-mode=VERIFY_IDENTITY',
  off: 'ssl-mode=DISABLED',
};

/** PgBouncer gives all of its own trouble one code, whether it will pass or not. */
const POOLER_REFUSAL = /no such (database|user)|authentication failed|does not exist/i;

/** What to change in DATABASE_URL, where the server answers and waiting would not help. */
export function urlRemedy(error: unknown): string | undefined {
  if (!isUnavailable(error)) return undefined;
  // Every error of the MySQL backend keeps this field of its driver's.
  const spelling = 'sqlMessage' in (error as object) ? MYSQL : POSTGRES;
  const [text, code = ''] = [describeError(error), serverError(error)?.code];
  const aboutCertificates = tlsRemedy(text, spelling);
  if (aboutCertificates) return aboutCertificates;
  if (/does not support SSL|ssl not enabled/i.test(text))
    return `The server has no TLS. Turn it on there, or put ${spelling.off} in the URL.`;
  if (/no encryption|SSL (off|required)|insecure transport/i.test(text))
    return (
      `If the server takes only TLS, put ${spelling.on} in the URL, with ${spelling.ca} for a private CA. ` +
      'Otherwise let this host and user in.'
    );
  // MariaDB says no more than this where it wants TLS, and so does MySQL for a user with REQUIRE SSL.
  if (text.includes('(using password:'))
    return `Check its user and password. If the server takes only TLS, put ${spelling.on} in the URL.`;
  if (/^(28|3D000)/.test(code) || (code === '08P01' && POOLER_REFUSAL.test(text)))
    return 'Check its user, password and database.';
  return undefined;
}
