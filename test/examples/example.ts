import { existsSync, readFileSync } from 'node:fs';
import { inCheckout } from '../../scripts/checkout';
import { eventually, historyOf, MESSAGES_ONLY, metric, unique, type Environment } from '../support';

export const examplePath = (path: string) => inCheckout(`examples/${path}`);
export const readExample = (path: string) => readFileSync(examplePath(path), 'utf8');

/** The SQL block of a guide that starts with this comment, so that what is printed is what runs. */
export function sqlFromGuide(comment: string, page = 'integrating') {
  const guide = readFileSync(inCheckout(`docs/${page}.md`), 'utf8');
  const blocks = [...guide.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
  const found = blocks.filter((sql) => sql.startsWith(`-- ${comment}`));
  expect(found).toHaveLength(1);
  return found[0];
}

export async function loadExample(env: Environment, name: string) {
  for (const file of [`${name}/schema.sql`, `${name}/data.sql`]) {
    if (existsSync(examplePath(file))) await env.sql(readExample(file));
  }
}

/** Every object outside our schema. `xmin` changes whenever its catalog row is rewritten. */
export function shopCatalog(env: Environment) {
  return env.sql(`
    WITH spaces AS (SELECT oid, nspname, xmin FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$|order_timeout$)'),
         relations AS (SELECT oid, relname, xmin FROM pg_class WHERE relnamespace IN (SELECT oid FROM spaces))
    SELECT nspname::text AS name, xmin::text FROM spaces
    UNION ALL SELECT relname, xmin::text FROM relations
    UNION ALL SELECT attname, xmin::text FROM pg_attribute WHERE attrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT tgname, xmin::text FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT conname, xmin::text FROM pg_constraint WHERE connamespace IN (SELECT oid FROM spaces)
    UNION ALL SELECT proname, xmin::text FROM pg_proc WHERE pronamespace IN (SELECT oid FROM spaces)
    UNION ALL SELECT typname, xmin::text FROM pg_type WHERE typnamespace IN (SELECT oid FROM spaces)
    UNION ALL SELECT enumlabel, xmin::text FROM pg_enum
      WHERE enumtypid IN (SELECT oid FROM pg_type WHERE typnamespace IN (SELECT oid FROM spaces))
    ORDER BY 1, 2`);
}

/** Runs an example's own settings file, with the sweep and the drain off. */
export async function serveExample(env: Environment, name: string, variables = {}) {
  const nets = Object.entries(MESSAGES_ONLY).map(([key, value]) => `${key}: ${value}\n`);
  const config = readExample(`${name}/order-timeout.yml`) + nets.join('');
  const service = await env.serve({ config, env: variables });
  let published = 0;
  return {
    ...service,
    /** What the checks at start found, such as a missing index. */
    warnings: () => service.logs.filter(({ level, subject }) => level === 'warn' && subject),
    state: async (rule: string, id: string) =>
      (await service.request('GET', `/v1/rules/${rule}/${id}`)).body.state,

    /** Publishes a wake-up that `settled` waits for. */
    wakeUp(body: unknown, routingKey = '') {
      published++;
      return env.publish(body, routingKey);
    },

    /** Waits until every `wakeUp` has run its course, after which what has not fired never will. */
    settled: () =>
      eventually(
        async () => expect(await metric(service, 'wake_ups_total', '"done"')).toBe(published),
        60_000,
      ),

    /** The rules that fired for a row, in order. A message must have fired each, and not early. */
    async fired(id: string) {
      const history = await historyOf(env, id);
      for (const { source, late_ms } of history) {
        expect(source).toBe('message');
        expect(late_ms).toBeGreaterThanOrEqual(0);
      }
      return history.map(({ rule }) => rule);
    },
  };
}

export type Example = Awaited<ReturnType<typeof serveExample>>;

/** One loaded and running example for the file. The object is empty until `beforeAll`. */
export function useExample(env: Environment, name: string, variables = () => ({})) {
  const example = {} as Example & { catalogBefore: unknown[] };
  beforeAll(async () => {
    await loadExample(env, name);
    const catalogBefore = await shopCatalog(env);
    Object.assign(example, await serveExample(env, name, await variables()), { catalogBefore });
  });
  return example;
}

/** A broker user with the one permission that the guide asks for. */
export function usePublisherUser(env: Environment) {
  const [username, password] = [unique('publisher'), unique('password')];
  const user = { url: '' };
  beforeAll(async () => {
    await env.management(`users/${username}`, { method: 'PUT', body: { password, tags: '' } });
    const permissions = { configure: '^$', write: '^order-timeout$', read: '^$' };
    await env.management(`permissions/${env.vhost}/${username}`, { method: 'PUT', body: permissions });
    user.url = Object.assign(new URL(env.amqpUrl), { username, password }).href;
  });
  afterAll(() => env.management(`users/${username}`, { method: 'DELETE' }));
  return user;
}
