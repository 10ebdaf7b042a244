import { pino, type Logger } from 'pino';

export type Log = Logger;

/** What JSON leaves raw, although a terminal obeys it or it reorders the line: C1 controls and bidi marks. */
const UNPRINTABLE = /[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu;

function escapeInJson(character: string): string {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** JSON lines on standard output. Callers log causes as text, never an error object, which may carry a URL. */
export function createLog(level: string): Log {
  return pino({
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    hooks: { streamWrite: (line) => line.replace(UNPRINTABLE, escapeInJson) },
    formatters: { level: (label) => ({ level: label }) },
  });
}
