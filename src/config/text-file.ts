import { readFileSync } from 'node:fs';
import { decode } from 'whatwg-encoding';
import { ConfigError } from './error';

/** Bytes that are not valid text become U+FFFD. That is harmless in a comment, so readers refuse it in values only. */
export function readTextFile(file: string): string {
  const text = decode(readBytes(file), 'UTF-8');
  if (text.includes('\0')) {
    throw new ConfigError(
      `${file} has NUL bytes, as UTF-16 without a byte order mark and UTF-32 do. Save the file as UTF-8.`,
    );
  }
  return text;
}

function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw new ConfigError(`${file} does not exist. Check the path.`);
    if (code === 'EISDIR') throw new ConfigError(`${file} is a folder. Name a file.`);
    if (code === 'EACCES')
      throw new ConfigError(`${file} may not be read by this user. Check its permissions.`);
    throw new ConfigError(`${file} cannot be read: ${message}`);
  }
}

/** Undoes what editors and web pages add, keeping every line's number. */
export function tidyText(text: string): string {
  return text
    .replace(/\r+\n|\r/g, '\n')
    .replace(/^\ufeff+/gm, '')
    .replace(/^[ \u00a0]+/gm, (indent) => ' '.repeat(indent.length))
    .replace(/^( *(?:- )?[\p{L}\p{N}_-]+:| *-)\u00a0/gmu, '$1 ')
    .replace(/^```\w*$/gm, '');
}

/** What makes a value other than it looks, if anything. */
export function findDamage(value: string): string | undefined {
  if (/[\ufffd\0]/.test(value)) return 'Has bytes that are not UTF-8 text. Save the file as UTF-8.';
  if (/^[“”‘’„]/.test(value)) return 'Starts with a curly quote. Use straight quotes, or none.';
  return undefined;
}
