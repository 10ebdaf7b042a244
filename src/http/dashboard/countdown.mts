import { html } from './dom.mjs';
import { formatSpan } from './language.mjs';

const DAY_MS = 86_400_000;

/** The database's clock less `performance.now()`. The visitor's own clock may be wrong. */
let offsetMs = -Infinity;

/** An answer is never ahead of the clock, and may be far behind it, so the latest time that was seen counts. */
export function setClock(serverTime: string): void {
  offsetMs = Math.max(offsetMs, Date.parse(serverTime) - performance.now());
}

export function msSince(time: string): number {
  return offsetMs + performance.now() - Date.parse(time);
}

export function countdown(dueAt: string): HTMLElement {
  return html('time', { class: 'countdown', datetime: dueAt }, timeLeft(dueAt));
}

export function tickCountdowns(): void {
  for (const time of document.querySelectorAll<HTMLTimeElement>('time.countdown'))
    time.textContent = timeLeft(time.dateTime);
}

function timeLeft(dueAt: string): string {
  const leftMs = Math.max(Math.ceil(-msSince(dueAt) / 1000) * 1000, 0);
  const withinDayMs = leftMs % DAY_MS;
  const clock = new Date(withinDayMs).toISOString().slice(11, 19);
  return leftMs < DAY_MS ? clock.replace(/^00:/, '') : `${formatSpan(leftMs - withinDayMs)} ${clock}`;
}
