import { selectJson } from '../../dist/database/mysql/select-json';
import { numbers, onEachServer } from './servers';

onEachServer((shop) => {
  test("rows that together pass MariaDB's `max_allowed_packet` all arrive", async () => {
    const rows = await selectJson<[number, string]>(
      shop.db,
      ['n', `repeat('x', 1000000)`],
      `FROM ${numbers(18)}`,
    );

    expect(rows.map(([, text]) => text.length)).toEqual(Array(18).fill(1_000_000));
  });
});
