import { chinese } from './chinese.mjs';
import { html, input } from './dom.mjs';
import { english, type Texts } from './english.mjs';

const CHOICE = 'order-timeout.language';
const UNITS = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 });

export let t: Texts = (localStorage.getItem(CHOICE) ?? navigator.language).startsWith('zh')
  ? chinese
  : english;

export function switchLanguage(): void {
  t = t === english ? chinese : english;
  localStorage.setItem(CHOICE, t.locale);
  translatePage();
}

/** Fills in the texts that index.html names. */
export function translatePage(): void {
  document.documentElement.lang = t.locale;
  for (const element of document.querySelectorAll<HTMLElement>('[data-text]'))
    element.textContent = t[element.dataset.text as keyof Texts] as string;
  input('search-id').placeholder = input('search-id').ariaLabel = t.searchFor;
}

export function formatCount(count: number | null): string {
  return count === null ? '–' : count.toLocaleString(t.locale);
}

/** Counting stops at the limit, so a count that equals it may be higher. */
export function formatBounded(count: number | null, limit: number): string {
  return formatCount(count) + (count !== null && count >= limit ? '+' : '');
}

export function formatSpan(ms: number, unitDisplay: 'narrow' | 'long' = 'narrow'): string {
  const [unit, unitMs] = UNITS.find(([, size]) => ms >= size) ?? ['millisecond', 1];
  return (ms / unitMs).toLocaleString(t.locale, {
    style: 'unit',
    unit,
    unitDisplay,
    maximumFractionDigits: unitDisplay === 'long' ? 0 : 1,
  });
}

export function formatTime(at: string): string {
  return new Date(at).toLocaleString(t.locale, { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });
}

/** For a table's cell: the year and the zone are left to its tooltip. */
export function shortTime(at: string): HTMLElement {
  const day = new Date(at).toLocaleDateString(t.locale, { month: 'short', day: 'numeric' });
  const time = new Date(at).toLocaleTimeString(t.locale, { hourCycle: 'h23' });
  return html('time', { datetime: at, title: formatTime(at) }, `${day} ${time}`);
}

export function formatMinute(at: string): string {
  return new Date(at).toLocaleTimeString(t.locale, { timeStyle: 'short', hourCycle: 'h23' });
}
