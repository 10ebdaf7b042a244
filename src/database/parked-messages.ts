import type { Database } from './database';

/** For a message that the parked queue could not take. `properties` is JSON text. */
export async function storeParked(
  db: Database,
  body: Buffer,
  properties: string,
  reason: string,
): Promise<void> {
  const data = { body: new Uint8Array(body), properties, reason };
  await db.transaction(({ models }) => models.parkedMessage.createMany({ data }));
}
