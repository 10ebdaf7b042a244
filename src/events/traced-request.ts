import { SpanKind, type Attributes } from '@opentelemetry/api';
import { endSpan, startSpan } from '../observe/spans';
import type { TraceContext } from '../observe/trace-context';
import type { Answer } from './http-client';

/** Gives one attempt a span, whose context `send` hands on. The span leaves out the URL, which may hold a secret. */
export async function tracedRequest(
  name: string,
  parent: TraceContext | null | undefined,
  attributes: Attributes,
  send: (trace: TraceContext | undefined) => Promise<Answer>,
): Promise<Answer> {
  const { span, trace } = startSpan(name, parent, { attributes, kind: SpanKind.CLIENT });
  const answer = await send(trace);
  if (answer.status !== undefined) span.setAttribute('http.response.status_code', answer.status);
  endSpan(span, answer.ok ? undefined : answer.summary);
  return answer;
}
