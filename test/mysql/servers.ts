import type { MysqlFlavour } from '../../scripts/servers/mysql';
import { connectMysql, createMysqlDatabase } from '../../scripts/servers/mysql-databases';
import { describeTable, listTables } from '../../dist/database/mysql/catalog';
import { MysqlDatabase } from '../../dist/database/mysql/database';
import { mysqlError } from '../../dist/database/mysql/errors';
import { keyOf } from '../../dist/database/mysql/key';
import { runningServers, testedDatabases } from '../support/servers';
import { eventually, sleep } from '../support/waiting';

async function createShop(flavour: MysqlFlavour, serverUrl: string) {
  const database = await createMysqlDatabase(serverUrl);
  const db = new MysqlDatabase(database.url);
  const admin = await connectMysql(database.adminUrl);
  const others = [];

  return {
    ...database,
    serverUrl,
    isMariadb: flavour === 'mariadb',
    db,

    /** As the administrator. Of several statements, the results of all. */
    sql: (text: string, values?: unknown[]) => admin.query(text, values),

    /** A session of the shop's with the server's defaults, in a transaction that has run these statements. */
    async begin(statements = 'SELECT 1') {
      const connection = await connectMysql(database.url);
      others.push(connection);
      await connection.query(`BEGIN; ${statements}`);
      return connection;
    },

    /** A table with the key of these columns, and each column ready to embed. */
    async table(name: string, keyNames = ['id'], alias?: string) {
      const listed = (await listTables(db, { views: true })).find(
        (each) => each.visible && each.name === name,
      );
      const table = await describeTable(db, listed);
      const column = (wanted: string) => ({
        ...table.columns.find((each) => each.name === wanted),
        sql: `${alias ?? table.sql}.\`${wanted}\``,
      });
      return {
        ...table,
        sql: `${table.sql} ${alias ?? ''}`,
        column,
        key: keyOf(table, keyNames.map(column)),
      };
    },

    /** Resolves once a statement like this is waiting for a lock. */
    untilWaiting: (pattern: string) =>
      eventually(async () => {
        // The server renews this table only after a tenth of a second in which nobody read it.
        await sleep(110);
        const waiting = await admin.query(
          `SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id
           WHERE db = DATABASE() AND trx_state = 'LOCK WAIT' AND info LIKE ?`,
          [pattern],
        );
        return waiting.length > 0;
      }),

    async dispose() {
      await Promise.allSettled([admin, ...others].map((connection) => connection.end()));
      await db.close();
      await database.drop();
    },
  };
}

export type Shop = Awaited<ReturnType<typeof createShop>>;

/** Declares the tests once for each MySQL server that TEST_DATABASES names. */
export function describeEachServer(tests: (flavour: MysqlFlavour) => void) {
  const flavours = testedDatabases().filter((name) => name !== 'postgres');
  if (flavours.length === 0) throw new Error('These tests need a MySQL or MariaDB server in TEST_DATABASES.');
  describe.each(flavours)('%s', tests);
}

/** Runs the tests on each server. Each test has a fresh database, and a user who has no grant beyond it. */
export function onEachServer(tests: (shop: Shop) => void) {
  describeEachServer((flavour) => {
    const shop = {} as Shop;
    beforeEach(
      async () => void Object.assign(shop, await createShop(flavour, runningServers()[flavour].url)),
    );
    afterEach(() => shop.dispose());
    tests(shop);
  });
}

/** The number of the error that the work fails with, or 0. */
export function errorCode(work: Promise<unknown>): Promise<number> {
  return work.then(
    () => 0,
    (error) => mysqlError(error)?.code ?? Promise.reject(error),
  );
}

/** A table `numbers` with a column `n`, from 1 to `count`. */
export function numbers(count: number): string {
  const all = Array.from({ length: count }, (_, index) => index + 1);
  return `JSON_TABLE('[${all}]', '$[*]' COLUMNS (n INT PATH '$')) numbers`;
}
