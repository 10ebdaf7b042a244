import type { Transaction } from '../../database/database';
import { ActRefusal, type NewAct, type Origin } from './act';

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

/** Whether the act with this idempotency key has been done. */
export async function isRepeat({ models }: Transaction, { idempotency }: Origin): Promise<boolean> {
  if (!idempotency) return false;
  const earlier = await models.act.findUnique({ where: { idempotencyKey: idempotency.key } });
  if (!earlier || earlier.requestDigest === idempotency.digest) return earlier !== null;
  throw new ActRefusal(
    'idempotency_conflict',
    'This Idempotency-Key came with another request before. Send a new key for each act.',
  );
}
