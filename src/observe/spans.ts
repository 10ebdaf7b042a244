// With no SDK registered, the API's spans record nothing and hand on their parent's context unchanged.
import {
  context,
  createContextKey,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  type Attributes,
  type Span,
  type SpanOptions,
} from '@opentelemetry/api';
import { version } from '../config/manifest';
import { formatTraceContext, spanContextOf, type TraceContext } from './trace-context';

const LISTED_IDS = 10;
/** The key of `suppressTracing` in the SDK, which the API does not export. */
const SUPPRESS_TRACING = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

export interface StartedSpan {
  span: Span;
  /** What to hand on. Absent where the span has no parent and nobody records it. */
  trace: TraceContext | undefined;
}

/** Never under the active span: a worker would inherit that from whoever happened to start or wake it. */
export function startSpan(
  name: string,
  parent: TraceContext | null | undefined,
  options: SpanOptions,
): StartedSpan {
  const remote = spanContextOf(parent);
  const under = remote ? trace.setSpanContext(ROOT_CONTEXT, remote) : ROOT_CONTEXT;
  const span = trace.getTracer('order-timeout', version).startSpan(name, options, under);
  return { span, trace: remote || span.isRecording() ? formatTraceContext(span.spanContext()) : undefined };
}

export function endSpan(span: Span, failure?: string): void {
  if (failure !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: failure });
  span.end();
}

export function rowAttributes(rule: string | undefined, ids: string[]): Attributes {
  return {
    'order_timeout.rule': rule,
    'order_timeout.ids': ids.slice(0, LISTED_IDS),
    'order_timeout.count': ids.length,
  };
}

/** That of the app's span in which this call is made. */
export function activeTraceContext(): TraceContext | undefined {
  const active = trace.getSpanContext(context.active());
  return active && formatTraceContext(active);
}

/** Spans that `work` starts become children of this context. */
export function withinTrace<T>(parent: TraceContext | undefined, work: () => T): T {
  const remote = spanContextOf(parent);
  return remote ? context.with(trace.setSpanContext(context.active(), remote), work) : work();
}

/** For sending a `traceparent` of our own. The instrumentation of fetch would add a second, and amqplib's replace it. */
export function withoutInstrumentation<T>(work: () => T): T {
  return context.with(ROOT_CONTEXT.setValue(SUPPRESS_TRACING, true), work);
}
