import { createTraceState, isSpanContextValid, type SpanContext } from '@opentelemetry/api';

/** A W3C `traceparent`, then a space and the `tracestate` if there is one. The database holds it in this form too. */
export type TraceContext = string;

export type TraceHeaders = { traceparent?: string; tracestate?: string };

/** A later version may add fields, and is read by those that it shares with version 00. */
const TRACEPARENT = /^(?!ff|00.{53}-)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-.*)?$/;
const MAX_TRACESTATE_LENGTH = 512;

/** From the headers of a message or a request. A bad `traceparent` is no trace, and a bad `tracestate` is left out. */
export function readTraceContext(headers: Record<string, unknown> | undefined): TraceContext | undefined {
  if (headers?.traceparent === undefined) return undefined;
  const parent = parse(textOf(headers.traceparent), textOf(headers.tracestate));
  return parent && formatTraceContext(parent);
}

export function traceHeaders(trace: TraceContext | null | undefined): TraceHeaders {
  if (!trace) return {};
  const space = trace.indexOf(' ');
  return space < 0
    ? { traceparent: trace }
    : { traceparent: trace.slice(0, space), tracestate: trace.slice(space + 1) };
}

export function formatTraceContext(span: SpanContext): TraceContext | undefined {
  if (!isSpanContextValid(span)) return undefined;
  const traceparent = `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, '0')}`;
  const state = span.traceState?.serialize();
  return state && state.length <= MAX_TRACESTATE_LENGTH ? `${traceparent} ${state}` : traceparent;
}

export function spanContextOf(trace: TraceContext | null | undefined): SpanContext | undefined {
  const { traceparent, tracestate } = traceHeaders(trace);
  return traceparent === undefined ? undefined : parse(traceparent, tracestate);
}

function parse(traceparent: string, tracestate: string | undefined): SpanContext | undefined {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(traceparent) ?? [];
  if (!traceId || !spanId || !flags) return undefined;
  const traceState = tracestate ? createTraceState(tracestate) : undefined;
  return { traceId, spanId, traceFlags: parseInt(flags, 16), traceState, isRemote: true };
}

/** Some AMQP clients, such as .NET's, send a header's text as bytes. */
function textOf(header: unknown): string {
  const text = ArrayBuffer.isView(header) ? new TextDecoder().decode(header) : header;
  return typeof text === 'string' ? text.trim() : '';
}
