import type { Span } from '@opentelemetry/api';
import type { Rule } from '../database/rule/rule';
import type { Source } from '../database/rule/source';
import { endSpan, rowAttributes, startSpan } from '../observe/spans';
import type { TraceContext } from '../observe/trace-context';

type Parents = (TraceContext | null | undefined)[];

/** The spans of one firing transaction: one in each trace that its rows belong to, and one for all the other rows. */
export class FiringSpans {
  private readonly spans: Span[] = [];
  private readonly startTime = Date.now();

  constructor(private readonly rule: Rule) {}

  /** `parents` and the result go with `ids` by position. The result is for history, and absent where nothing is traced. */
  start(source: Source, ids: string[], parents?: Parents): (TraceContext | undefined)[] | undefined {
    if (!parents) {
      const trace = this.startOne(source, ids, undefined);
      return trace === undefined ? undefined : ids.map(() => trace);
    }
    const groups = new Map<Parents[number], string[]>();
    for (const [index, id] of ids.entries()) {
      const group = groups.get(parents[index]) ?? [];
      groups.set(parents[index], group);
      group.push(id);
    }
    const traces = new Map(
      [...groups].map(([parent, some]) => [parent, this.startOne(source, some, parent)]),
    );
    return parents.map((parent) => traces.get(parent));
  }

  async around<T>(transaction: () => Promise<T>): Promise<T> {
    // Without the cause, which may be another row's and quote its values.
    let failure: string | undefined = 'the transaction failed';
    try {
      const result = await transaction();
      failure = undefined;
      return result;
    } finally {
      for (const span of this.spans.splice(0)) endSpan(span, failure);
    }
  }

  private startOne(source: Source, ids: string[], parent: Parents[number]): TraceContext | undefined {
    const { name } = this.rule;
    const attributes = { ...rowAttributes(name, ids), 'order_timeout.source': source };
    const { span, trace } = startSpan(`fire ${name}`, parent, { attributes, startTime: this.startTime });
    this.spans.push(span);
    return trace;
  }
}
