import { unescape } from 'node:querystring';

const ANSWER_TIMEOUT_MS = 10_000;

/** The URLs of one cluster all name the same. */
export function vhostOf([amqpUrl = '']: string[]): string {
  return unescape(new URL(amqpUrl).pathname.slice(1)) || '/';
}

/** The management UI and its API, for the vhost that the service uses. */
export class Management {
  readonly vhost: string;
  /** With no user or password in it. */
  private readonly base: string;
  private readonly login: URL;

  /** Where the management URL names no user, that of the AMQP URL is tried. */
  constructor(managementUrl: string, [amqpUrl = '']: string[]) {
    const [ui, amqp] = [new URL(managementUrl), new URL(amqpUrl)];
    this.vhost = vhostOf([amqpUrl]);
    this.base = `${ui.origin}${ui.pathname.replace(/\/+$/, '')}`;
    this.login = ui.username ? ui : amqp;
  }

  /** With a queue's name after it, that queue's page. */
  get queuesUrl(): string {
    return `${this.base}/#/queues/${encodeURIComponent(this.vhost)}/`;
  }

  /** The vhost's objects of one kind. A failure's message holds no password. */
  async list(kind: 'queues' | 'operator-policies'): Promise<unknown> {
    const { username, password } = this.login;
    const credentials = username ? `${unescape(username)}:${unescape(password)}` : 'guest:guest';
    const response = await fetch(`${this.base}/api/${kind}/${encodeURIComponent(this.vhost)}`, {
      headers: { authorization: `Basic ${Buffer.from(credentials).toString('base64')}` },
      signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS),
    }).catch((error: unknown) => {
      const { cause, message } = error as Error & { cause?: NodeJS.ErrnoException };
      throw new Error(`${this.base} does not answer (${cause?.code ?? message})`);
    });
    if (!response.ok) throw new Error(`${this.base} answers ${response.status} ${response.statusText}`);
    return response.json().catch(() => undefined);
  }
}
