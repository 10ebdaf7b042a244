import { credentials } from 'amqplib';
import { tlsRemedy } from '../config/tls-failure';
import { readNamedFile } from '../config/url-parameters';

/** RabbitMQ 4.1 and later fall silent on a smaller frame and then close the socket, with no reason given. */
const LEAST_FRAME_BYTES = 8192;
const SPELLING = { ca: 'cacertfile=FILE', clientCertificate: 'certfile=FILE&keyfile=FILE' };

/** The socket options for the parameters of RabbitMQ's URI specification, which amqplib ignores. */
export function optionsIn(amqpUrl: string): object {
  const url = new URL(amqpUrl);
  const given = url.searchParams;
  const file = (name: string) => readNamedFile(`the URL's ${name}`, given.get(name));
  const external = given.getAll('auth_mechanism').some((name) => name.toLowerCase() === 'external');
  return {
    credentials: external ? credentials.external() : plainLogin(url),
    ...(url.protocol === 'amqps:' && {
      ca: file('cacertfile'),
      cert: file('certfile'),
      key: file('keyfile'),
      passphrase: given.get('password') ?? undefined,
      servername: given.get('server_name_indication')?.replace(/^disable$/, ''),
    }),
  };
}

/** amqplib reads escapes as Latin-1. It is left to do so where they are not UTF-8. */
function plainLogin({ username, password }: URL): object | undefined {
  if (!username && !password) return undefined;
  const decode = (text: string) => text.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
  try {
    return credentials.plain(decode(username), decode(password));
  } catch {
    return undefined;
  }
}

export interface Failure {
  cause: string;
  /** Given where waiting would not help. */
  fix?: string;
}

export function explainFailure(error: NodeJS.ErrnoException | undefined, amqpUrl?: string): Failure {
  // A host with several addresses fails with an AggregateError, which has a code and an empty message.
  const cause = ([error?.message, error?.code].find(Boolean) ?? 'closed by the broker').trim();
  if (/ACCESS.REFUSED/.test(cause))
    return { cause: 'RabbitMQ refused the login', fix: 'Check the user and password in the URL.' };
  const frameMax = Number(URL.parse(amqpUrl ?? '')?.searchParams.get('frameMax'));
  if (frameMax > 0 && frameMax < LEAST_FRAME_BYTES && /handshake|ECONNRESET|ETIMEDOUT|frame_max/.test(cause))
    return {
      cause: `${cause}, as when RabbitMQ refuses frameMax=${frameMax}`,
      fix: `Take frameMax out of the URL, or raise it to ${LEAST_FRAME_BYTES}.`,
    };
  if (/Expected ConnectionOpenOk|NOT.ALLOWED/.test(cause))
    return {
      cause: 'RabbitMQ refused the vhost',
      fix: 'Check that the vhost in the URL exists and that the user has permissions on it.',
    };
  if (error?.name === 'ConfigError') return { cause, fix: 'Correct the path.' };
  return { cause, fix: tlsRemedy(cause, SPELLING) };
}
