import type { Sql, Transaction } from '../../database/database';
import { ActRefusal, type Act, type NewAct, type Origin } from './act';

/**
 * Stores the act, in the transaction that carries it out. Resolves to false where its idempotency key has been stored
 * before: the caller must then not act again. A repeat that arrives meanwhile waits here for the first to end.
 */
export async function recordAct(
  tx: Transaction,
  { detail, ...act }: NewAct,
  origin: Origin,
): Promise<boolean> {
  const { via, reason, idempotency } = origin;
  const { count } = await tx.models.act.createMany({
    data: {
      ...act,
      via,
      reason: reason || null,
      detail: detail && JSON.stringify(detail),
      idempotencyKey: idempotency?.key,
      requestDigest: idempotency?.digest,
    },
    skipDuplicates: true,
  });
  return count > 0 || !(await isRepeat(tx, origin));
}

export async function isRepeat(tx: Sql, origin: Origin): Promise<boolean> {
  return (await findRepeat(tx, origin)) !== undefined;
}

/** The earlier act with this idempotency key, if there is one. */
export async function findRepeat(
  tx: Sql,
  { idempotency }: Origin,
): Promise<Pick<Act, 'rowId' | 'atMs'> | undefined> {
  if (!idempotency) return undefined;
  const [earlier] = await tx.rows<Pick<Act, 'rowId' | 'atMs'> & { digest: string }>(
    `SELECT row_id AS "rowId", ${tx.backend.dialect.epochMs('acted_at')} AS "atMs", request_digest AS digest
     FROM ${tx.own.acts} WHERE idempotency_key = $1`,
    idempotency.key,
  );
  if (!earlier || earlier.digest === idempotency.digest) return earlier;
  throw new ActRefusal(
    'idempotency_conflict',
    'This Idempotency-Key came with another request before. Send a new key for each act.',
  );
}
