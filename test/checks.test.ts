import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RuleTester } from 'eslint';
import { parser } from 'typescript-eslint';
import { inCheckout } from '../scripts/checkout';
import { importDirection } from '../scripts/checks/import-direction';
import { run, temporaryFolder } from '../scripts/servers';

const inFile = (path, code) => ({ name: `${path}: ${code}`, filename: inCheckout('src', path), code });
const refused = (path, code) => ({ ...inFile(path, code), errors: 1 });

new RuleTester({ languageOptions: { parser } }).run('the import direction', importDirection, {
  valid: [
    inFile('database/open.ts', "import './postgres/database'; import 'mariadb'"),
    inFile('cli/serve.ts', "import '../service'; import '../config/error'; import '@prisma/client'"),
    inFile(
      'workers/closer.ts',
      "import '../broker/consume'; import '../rules/fire'; import '../observe/log'",
    ),
    inFile('rules/fire/lock.ts', "import '../../database/client'; import '../history'"),
    inFile('broker/client/index.ts', "import 'amqplib'; import '../publish'"),
  ],
  invalid: [
    refused('firing/fire.ts', "import '../database/postgres/pool'"),
    refused('admin/doctor/probe.ts', "import type { A } from '../../database/mysql/key'"),
    refused('rules/bind-id.ts', "import 'mariadb'"),
    refused('broker/consume.ts', "import { a } from '../database/client'"),
    refused('rules/fire/lock.ts', "export * from '../../broker/publish'"),
    refused('rules/fire.ts', "import type { A } from '../presets/shop/orders'"),
    refused('rules/fire.ts', "type A = import('../firing/fire').Outcome"),
    refused('events/send.ts', "import 'amqplib'"),
    refused('broker/client/index.ts', "import '@prisma/client'"),
    refused('broker/client/index.ts', "await import('../../database/client')"),
    refused('workers/pruner.ts', "export { a } from '../http/server'"),
    refused('workers/sweep.ts', "import '../service'"),
    refused('config/error.ts', "import '../../scripts/checkout'"),
    refused('unplaced/file.ts', 'export {}'),
  ],
});

test('the check of the migrations fails on a model that they do not create', async () => {
  const schema = join(temporaryFolder('schema'), 'schema.prisma');
  const extra = 'model Extra {\n id Int @id\n}\n';
  writeFileSync(schema, readFileSync(inCheckout('prisma/schema.prisma'), 'utf8') + extra);
  const check = run(process.execPath, ['--import', 'tsx', 'scripts/checks/migrations.ts', schema], {
    cwd: inCheckout(),
  });
  await expect(check).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Only in the schema: +column order_timeout."Extra".id integer NOT NULL/),
  });
});
