import { SpanKind, type Span } from '@opentelemetry/api';
import type { Database } from '../database/database';
import type { Rule } from '../database/rule/rule';
import { findTraces } from '../firing/find-traces';
import type { RowTraces } from '../firing/row-traces';
import { rowAttributes, startSpan } from '../observe/spans';
import { readTraceContext, spanContextOf, type TraceContext } from '../observe/trace-context';
import { idsUnder, type NamedRow, type Received, type ReceivedList, type WakeUps } from './read-wake-ups';
import type { Checked } from './row-checker';
import { nextStep } from './settle-wake-ups';

export interface TracedWakeUp {
  trace: TraceContext;
  rule: string | undefined;
  rows: NamedRow[];
}

/** Call it before the rows are checked, so that their firings continue these traces. */
export function noteTraces(traces: RowTraces, { singles, lists }: WakeUps): TracedWakeUp[] {
  const traced: TracedWakeUp[] = [];
  const note = (received: Received | ReceivedList): void => {
    const trace = readTraceContext(received.delivery.properties.headers);
    if (trace === undefined) return;
    const rows = 'rows' in received ? received.rows : [received];
    for (const { ids } of rows) for (const [rule, id] of ids) traces.note(rule, id, trace);
    traced.push({ trace, rule: received.rule, rows });
  };
  singles.forEach(note);
  lists.forEach(note);
  return traced;
}

/**
 * A wake-up gets a span when its rows need no further look. The poller may have fired them before it came, as it does
 * most rows of a busy shop. Those firings are in other traces, so the span links to them.
 */
export async function endTraces(
  { db, traces }: { db: Database; traces: RowTraces },
  traced: TracedWakeUp[],
  checked: Map<Rule, Checked>,
): Promise<void> {
  const recording = new Map<Span, NamedRow[]>();
  for (const { trace, rule, rows } of traced) {
    const ended = rows.filter((row) => ['done', 'deleted'].includes(nextStep(row, checked).step));
    if (ended.length === 0) continue;
    for (const { ids } of ended) for (const [rule, id] of ids) traces.forget(rule, id);
    const ids = ended.map(({ id }) => id);
    const { span } = startSpan('wake up', trace, {
      attributes: rowAttributes(rule, ids),
      kind: SpanKind.CONSUMER,
    });
    if (span.isRecording()) recording.set(span, ended);
  }
  for (const [rule, { fired }] of checked) {
    const ids = idsUnder(rule, [...recording.values()].flat()).filter((id) => !fired.has(id));
    if (ids.length === 0) continue;
    // A link is not worth stopping the consumer for.
    const firings = await findTraces(db, rule, ids).catch(() => undefined);
    for (const [span, rows] of recording)
      link(
        span,
        idsUnder(rule, rows).map((id) => firings?.get(id)),
      );
  }
  for (const span of recording.keys()) span.end();
}

function link(span: Span, firings: (TraceContext | null | undefined)[]): void {
  for (const firing of new Set(firings)) {
    const context = spanContextOf(firing);
    if (context && context.traceId !== span.spanContext().traceId) span.addLink({ context });
  }
}
