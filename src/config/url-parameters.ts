import { readFileSync } from 'node:fs';
import { ConfigError } from './error';

export function positive(text: string | null | undefined): number | undefined {
  return Number(text) > 0 ? Number(text) : undefined;
}

/** `where` names the parameter for the user, as in "DATABASE_URL's sslrootcert". */
export function readNamedFile(where: string, path: string | null | undefined): Buffer | undefined {
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new ConfigError(`The file in ${where} cannot be read: ${(error as Error).message}`);
  }
}
