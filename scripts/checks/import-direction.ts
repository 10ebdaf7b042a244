import type { Rule } from 'eslint';
import { dirname, relative, resolve, sep } from 'node:path';
import { inCheckout } from '../checkout';

/** What each part of src/ stands on. It may import these, and whatever they may. */
const BELOW: Record<string, string[]> = {
  cli: ['index'],
  index: ['service'],
  testing: ['service'],
  service: ['http'],
  http: ['admin'],
  admin: ['workers'],
  workers: ['presets'],
  presets: ['events', 'broker'],
  events: ['firing'],
  firing: ['rules'],
  rules: ['database'],
  broker: ['observe'],
  database: ['observe'],
  observe: ['config'],
  config: [],
};

/** Packages that only this part, and those that stand on it, may import. */
const OWNERS: [RegExp, string][] = [
  [/^(@prisma\/|(pg|mariadb)($|\/))/, 'database'],
  [/^(amqplib|amqp-connection-manager)($|\/)/, 'broker'],
];

/** What is particular to one database. The rest of the service reaches it through `Backend`. */
const PRIVATE = /^database\/(postgres|mysql)(\/|$)/;

function reachableFrom(part: string): Set<string> {
  return new Set([part, ...(BELOW[part] ?? []).flatMap((lower) => [...reachableFrom(lower)])]);
}

function partOf(path: string): string {
  const [first = ''] = relative(inCheckout('src'), path).split(sep);
  return first.replace(/\.[jt]s$/, '');
}

export const importDirection: Rule.RuleModule = {
  create(context) {
    const part = partOf(context.filename);
    const allowed = reachableFrom(part);
    return {
      Program(node) {
        if (part in BELOW) return;
        context.report({
          node,
          message: `Give src/${part} its place in scripts/checks/import-direction.ts.`,
        });
      },
      ':matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType) > Literal.source'(
        node: Rule.Node,
      ) {
        const source = String((node as { value?: unknown }).value);
        const path = relative(inCheckout('src'), resolve(dirname(context.filename), source));
        if (part !== 'database' && (source === 'mariadb' || PRIVATE.test(path.replaceAll(sep, '/')))) {
          context.report({
            node,
            message: `Only src/database may import ${source}. Go through sql.backend.`,
          });
          return;
        }
        const target = source.startsWith('.')
          ? partOf(resolve(dirname(context.filename), source))
          : OWNERS.find(([pattern]) => pattern.test(source))?.[1];
        if (target === undefined || allowed.has(target) || source.endsWith('/package.json')) return;
        context.report({
          node,
          message: `${part} may not import ${source}: it can use ${[...allowed].join(', ')}.`,
        });
      },
    };
  },
};
