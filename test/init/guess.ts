import { listAdvice } from '../../src/admin/init/draft';
import { guessRule } from '../../src/admin/init/guess-rule';
import { writeYaml } from '../../src/admin/init/write-yaml';
import { parseSettings } from '../../src/config/load-settings';
import { openDatabase } from '../../src/database/open';
import { useEnvironment } from '../support';

export const STATUS = "status text CHECK (status IN ('unpaid', 'paid', 'expired'))";
export const orders = (columns) => `CREATE TABLE orders (id int PRIMARY KEY, ${columns});`;
export const ORDERS = orders(`${STATUS}, created_at timestamptz`);

export function useGuesses() {
  const environment = useEnvironment({ zone: 'Asia/Shanghai' });
  let database;
  beforeAll(() => (database = openDatabase(environment.databaseUrl)));
  afterAll(() => database.close());

  /** The file for the tables as they are: its rule if it loads, the keys left blank, and the advice by key. */
  async function guessAgain(table?) {
    const entries = await guessRule(database, table);
    const file = writeYaml(entries);
    const blanks = listAdvice(entries).flatMap(({ blank, path }) => (blank ? path : []));
    const advice = Object.fromEntries(listAdvice(entries).map(({ path, text }) => [path, text]));
    if (blanks.length === 0) return { file, blanks, advice, rule: parseSettings(file).rules[0] };
    // Each blank must stop the file by itself.
    for (const path of blanks) expect(() => parseSettings(file)).toThrow(`.${path.split('.').at(-1)}: `);
    return { file, blanks, advice };
  }

  async function guess(schema, table?) {
    await environment.sql(`DROP SCHEMA IF EXISTS public CASCADE; CREATE SCHEMA public; ${schema}`);
    return guessAgain(table);
  }

  return { environment, guess, guessAgain };
}
