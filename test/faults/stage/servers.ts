import {
  startMysql,
  startPostgres,
  startRabbit,
  startRabbitCluster,
  type Mysql,
  type Postgres,
  type Rabbit,
} from '../../../scripts/servers';

export type DatabaseKind = 'postgres' | 'mysql';

export interface ServerOptions {
  /** The default is Postgres. */
  kind?: DatabaseKind;
  /** Versions. */
  rabbitmq?: string;
  postgres?: string;
  cluster?: boolean;
}

export interface Servers {
  kind: DatabaseKind;
  databaseServer: Postgres | Mysql;
  /** One node, or the three of a cluster. */
  nodes: [Rabbit, ...Rabbit[]];
}

/** Commit times are the checker's own clock: the product cannot write them. */
const POSTGRES_SETTINGS = { track_commit_timestamp: 'on', max_connections: 300 };
/** Durability stays at its defaults. */
const MYSQL_SETTINGS = { max_connections: 300, innodb_buffer_pool_size: '1G', performance_schema: 0 };

export async function withServers<Result>(
  { kind = 'postgres', rabbitmq, postgres, cluster }: ServerOptions,
  work: (servers: Servers) => Promise<Result>,
): Promise<Result> {
  const [databaseServer, nodes] = await Promise.all([
    kind === 'postgres'
      ? startPostgres({ version: postgres, settings: POSTGRES_SETTINGS })
      : startMysql({ flavour: 'mysql-8.4', settings: MYSQL_SETTINGS }),
    cluster
      ? startRabbitCluster({ version: rabbitmq }).then(({ nodes }) => nodes as Servers['nodes'])
      : startRabbit({ version: rabbitmq }).then((node): Servers['nodes'] => [node]),
  ]);
  try {
    return await work({ kind, databaseServer, nodes });
  } finally {
    await Promise.all([databaseServer.kill(), ...nodes.map((node) => node.kill())]);
  }
}
