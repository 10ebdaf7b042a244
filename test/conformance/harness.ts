import { useEnvironment, type Environment } from '../support';
import { testedDatabases } from '../support/servers';

export {
  eventually,
  MESSAGES_ONLY,
  metric,
  SECRET,
  sleep,
  startHttpMock,
  unique,
  watchEvents,
} from '../support';
export * from './shop';

/** What a test must spell differently on each database. It is known before any hook runs. */
function spelling(server: string) {
  const isMysql = server !== 'postgres';
  const pick = <Value>(choices: { postgres: Value; mysql: Value }) => choices[isMysql ? 'mysql' : 'postgres'];
  return {
    server,
    isMysql,
    pick,
    /** The name of one of the service's own tables, such as `history`. */
    own: (table: string) => `order_timeout${isMysql ? '_' : '.'}${table}`,
    /** A column type for an instant. */
    instant: pick({ postgres: 'timestamptz', mysql: 'timestamp(6)' }),
    /** SQL for an instant in the past, or in the future if negative. The MySQL servers run in UTC. */
    ago: (seconds: number) =>
      pick({
        postgres: `(now() - interval '${seconds} seconds')`,
        mysql: `(now(6) - INTERVAL ${Math.round(seconds * 1e6)} MICROSECOND)`,
      }),
    /** For FROM: a table `numbers` with a column `n`. */
    numbers: (first: number, count: number) =>
      pick({
        postgres: `generate_series(${first}, ${first + count - 1}) numbers(n)`,
        mysql: `JSON_TABLE('[${Array.from({ length: count }, (_, index) => first + index)}]', '$[*]' COLUMNS (n INT PATH '$')) numbers`,
      }),
  };
}

export type AnyEnvironment = Environment & ReturnType<typeof spelling>;

/**
 * Declares the tests once for each database, with one fresh database and vhost for all of them. `env.sql` and
 * `env.connect` work as pg's do on MySQL too: `$1`, several statements at once, and a bigint or a count as text.
 */
export function onEachDatabase(tests: (env: AnyEnvironment) => void) {
  describe.each(testedDatabases())('%s', (server) => {
    tests(Object.assign(useEnvironment({ server }), spelling(server)));
  });
}
