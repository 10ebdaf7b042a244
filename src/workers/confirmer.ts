import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import { describeError } from '../database/errors';
import { confirmRow } from '../events/confirm-row';
import { endRetries } from '../firing/claim-retries';
import type { Engine } from '../firing/engine';
import { fire } from '../firing/fire';
import { ROW_IS_LOCKED, sameReason, setAside } from '../firing/set-aside';
import type { Source } from '../firing/source';
import type { Problems } from '../observe/problems';
import type { Rule } from '../rules/rule';

const CONCURRENCY = 16;
/** A row that finds the queue full comes back with its wake-up, or with the sweep. */
const MAX_WAITING = 10_000;

interface Request {
  source: Source;
  /** The retrier's claim on the row's hold. */
  claim?: Date;
}

interface Questions {
  open: PQueue;
  /** Retries pass through here first, so that they take half of the slots at most. */
  retries: PQueue;
  requests: Map<string, Request>;
}

/** Asks `confirm` endpoints in the background, each rule in a queue of its own, and fires the rows they allow. */
export class Confirmer {
  private readonly byRule = new Map<Rule, Questions>();
  private readonly abort = new AbortController();
  private requested = 0;

  constructor(
    private readonly engine: Engine,
    private readonly problems: Problems,
  ) {
    setMaxListeners(0, this.abort.signal);
  }

  request(rule: Rule, ids: string[], source: Source, claim?: Date): void {
    const { open, retries, requests } = this.questionsOf(rule);
    for (const id of ids.slice(-MAX_WAITING)) {
      const known = requests.get(id);
      if (known) known.claim = claim ?? known.claim;
      if (known || (claim ? retries : open).size >= MAX_WAITING) continue;
      const request = { source, claim };
      requests.set(id, request);
      const ask = () => this.ask(rule, id, request).finally(() => requests.delete(id));
      // The newest first, so that a row which falls due now does not wait behind a crowd of slow ones.
      if (claim) void retries.add(() => open.add(ask));
      else void open.add(ask, { priority: ++this.requested });
    }
  }

  async stop(): Promise<void> {
    this.abort.abort();
    await Promise.all(
      [...this.byRule.values()].flatMap(({ open, retries }) => [retries.onIdle(), open.onIdle()]),
    );
  }

  private questionsOf(rule: Rule): Questions {
    const questions = this.byRule.get(rule) ?? {
      open: new PQueue({ concurrency: CONCURRENCY }),
      retries: new PQueue({ concurrency: CONCURRENCY / 2 }),
      requests: new Map(),
    };
    this.byRule.set(rule, questions);
    return questions;
  }

  private async ask(rule: Rule, id: string, { source, claim }: Request): Promise<void> {
    const { engine } = this;
    const { signal } = this.abort;
    const endpoint = rule.definition.confirm;
    const part = `confirm ${rule.name}`;
    if (!endpoint || signal.aborted) return;
    try {
      const freshUntil = await confirmRow(engine, { rule, endpoint, id, source, claim }, signal);
      const outcome = freshUntil && (await fire(engine, rule, [id], source));
      const reasons = sameReason(outcome?.passedOver ?? [], ROW_IS_LOCKED);
      await setAside(engine, rule, { state: 'locked', reasons, source });
      const ended = freshUntil ?? claim;
      if (ended && !outcome?.paused) await endRetries(engine.db, rule, [id], ended);
      this.problems.report(part, undefined);
    } catch (error) {
      this.problems.note(part, describeError(error));
    }
  }
}
