import type { Environment } from '../config/environment';
import { ConfigError } from '../config/error';
import type { App } from './app';
import type { Log } from '../observe/log';

export async function listen(app: App, { host, port }: Environment, log: Log): Promise<void> {
  try {
    log.info({ url: await app.listen({ host, port }) }, 'listening');
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall || !code) throw error;
    throw new ConfigError(`Cannot listen on ${host} port ${port} (${code}). Set another HOST or PORT.`);
  }
}
