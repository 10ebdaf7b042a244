import type { Sql } from '../../database';
import { isUnavailable } from '../../errors';
import { identifier } from '../sql-text';

const PLAIN = /^[a-z]\w*$/i;

/** A function that quotes these names only where SQL needs it. MariaDB does not say which keywords it reserves, so each is tried. */
export async function quotingFor(db: Sql, names: string[]): Promise<(name: string) => string> {
  const used = new Set(names.filter((name) => PLAIN.test(name)).map((name) => name.toUpperCase()));
  const keywords = await db.rows<{ word: string }>(
    'SELECT UPPER(word) AS word FROM information_schema.keywords',
  );
  const reserved = new Set<string>();
  for (const { word } of keywords.filter((each) => used.has(each.word))) {
    try {
      await db.rows(`SELECT ${word} FROM (SELECT 1 AS ${word}) ${word}`);
    } catch (error) {
      if (isUnavailable(error)) throw error;
      reserved.add(word);
    }
  }
  return (name) => (PLAIN.test(name) && !reserved.has(name.toUpperCase()) ? name : identifier(name));
}
