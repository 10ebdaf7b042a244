import { ConfigError } from './error';

// No message here shows the URL, which may hold a password.

export const DATABASE_URL_EXAMPLE = 'postgresql://user:password@localhost:5432/shop';
export const AMQP_URL_EXAMPLE = 'amqp://user:password@localhost:5672';

export function readDatabaseUrl(typed: string): string {
  const text = withoutDriver(typed);
  // With a Unix socket the host may be left out (postgresql://user@/shop?host=/run), which URL refuses.
  parseUrl(
    text.replace('@/', '@localhost/'),
    ['postgresql', 'postgres', 'mysql', 'mariadb'],
    DATABASE_URL_EXAMPLE,
  );
  return text;
}

export function isMysqlUrl(url: string): boolean {
  return /^(mysql|mariadb):/i.test(url);
}

/** A URL from a JDBC or SQLAlchemy application names its driver, and spells two parameters in that driver's way. */
function withoutDriver(url: string): string {
  const plain = url.replace(/^(?:jdbc:)?([a-z]+)(?:\+\w+)?(?=:\/\/)/i, '$1');
  if (plain === url || !/^postgres/i.test(plain)) return plain;
  return plain
    .replace(/([?&])currentSchema=/, '$1schema=')
    .replace(/([?&])ssl=(?=disable|allow|prefer|require|verify)/, '$1sslmode=')
    .replace(/([?&])ssl=false/i, '$1sslmode=disable');
}

export function readAmqpUrls(text: string): string[] {
  // Split only before a scheme, since a password may hold a comma.
  const urls = text.replace(/[\s,]+$/, '').split(/[\s,;]+(?=[a-z]+:\/\/)/i);
  const nodes = urls.map((url) => parseUrl(url, ['amqp', 'amqps'], AMQP_URL_EXAMPLE));
  if (nodes.some(({ host }) => host === '')) throw new ConfigError(`Has no host. Write ${AMQP_URL_EXAMPLE}.`);
  if (new Set(nodes.map(({ pathname }) => pathname.slice(1).replace(/%2f/gi, '/') || '/')).size > 1) {
    throw new ConfigError(
      'Its URLs name different vhosts. List nodes of one cluster, each with the same vhost.',
    );
  }
  return urls;
}

export function readManagementUrl(text: string): string {
  // What the browser's address bar shows ends in a route of the UI, such as /#/queues.
  const url = text.replace(/\/#\/[^@]*$/, '');
  parseUrl(url, ['http', 'https'], 'http://localhost:15672');
  return url.replace(/\/+$/, '');
}

export function readEndpointUrl(text: string): string {
  const url = /^https?:\/\/\S+$/i.test(text) ? URL.parse(text) : null;
  if (!url) throw new ConfigError('Must be a URL such as https://shop.example/hooks, with no spaces.');
  if (url.username || url.password) {
    throw new ConfigError('Must not hold a user or password. Remove them: the signature proves the sender.');
  }
  return text;
}

function parseUrl(text: string, schemes: string[], example: string): URL {
  if (!schemes.some((scheme) => text.toLowerCase().startsWith(`${scheme}://`))) {
    const starts = schemes.map((scheme) => `${scheme}://`).join(' or ');
    throw new ConfigError(`Must start with ${starts}, as in ${example}.`);
  }
  if (/^[^/]*\/\/(?:[^/]*@)?[^/?#@]*,[^@]*$/.test(text)) {
    throw new ConfigError('Names several hosts in one URL. Give each URL one host.');
  }
  const url = URL.parse(text);
  // An unescaped / ? or # in the password ends the host early, which leaves the @ in a later part.
  if (!url || text.includes('#') || url.pathname.includes('@') || /^[^=]*@/.test(url.search)) {
    throw new ConfigError(
      `Is not a valid URL. Write it like ${example}; in the password, write # as %23, / as %2F and ? as %3F.`,
    );
  }
  if (/\s/.test(text.slice(text.lastIndexOf('@') + 1).split('?')[0] ?? '')) {
    throw new ConfigError('Has a space in it. Remove what follows the URL, or write the space as %20.');
  }
  return url;
}
