import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

test('the log escapes what a terminal obeys or reorders by, and still parses to the same text', () => {
  const id = '订单😀\u009b2J\u202e\u2066\u2028\u001b\u007f\u{e0041}';
  const script = `require(process.argv[1]).createLog('info').info({ id: process.argv[2] }, process.argv[2])`;

  const line = String(
    execFileSync(process.execPath, ['-e', script, join(__dirname, '../../dist/observe/log'), id]),
  );

  expect(line).toMatch(/^[ -~订单😀]+\n$/u);
  expect(JSON.parse(line)).toMatchObject({ id, msg: id });
});
