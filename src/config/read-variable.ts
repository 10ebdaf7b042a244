import { ConfigError } from './error';
import { findDamage, readTextFile } from './text-file';
import type { Variables } from './variables';

/** The value of NAME, or else the content of the file that NAME_FILE names, as Docker and Kubernetes mount secrets. */
export function readVariable(variables: Variables, name: string): string | undefined {
  const file = cleanValue(variables[`${name}_FILE`]);
  if (file === undefined) return variables[name];
  if (cleanValue(variables[name]) !== undefined)
    throw new ConfigError(`Both ${name} and ${name}_FILE are set. Remove one of the two.`);
  try {
    return readValue(file);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    // What does not look like a path may be the secret itself, put in the wrong variable.
    const shown = /^(\.{0,2}\/|[a-z]:\\)/i.test(file) ? file : 'The file that it names';
    throw new ConfigError(
      `${name}_FILE: ${error.message.replace(file, () => shown).replace(` '${file}'`, '')}`,
    );
  }
}

/** `docker run --env-file` keeps a value's quotes, and Compose passes an unset variable as empty. */
export function cleanValue(value: string | undefined): string | undefined {
  // Not `?.`: a plain object answers to names such as "constructor".
  return (typeof value === 'string' && value.trim().replace(/^(["'])(.*)\1$/, '$2')) || undefined;
}

function readValue(file: string): string {
  const value = readTextFile(file).replace(/\r\n?/g, '\n').trim();
  // Taken for "unset", an empty token file would turn the token off.
  if (value === '') throw new ConfigError(`${file} is empty. Write the value into it.`);
  const damage = findDamage(value);
  if (damage) throw new ConfigError(`${file}: ${damage}`);
  return value;
}
