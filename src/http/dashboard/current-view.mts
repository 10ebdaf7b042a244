import { failure, reading } from './connection.mjs';
import { byId, card, html, note, show, type Child } from './dom.mjs';
import { t } from './language.mjs';
import { loadLists } from './lists.mjs';
import { loadLookUp } from './look-up.mjs';
import { loadMessages } from './messages.mjs';
import { overview } from './overview.mjs';
import { refusal } from './refusal.mjs';
import { currentRoute, type View } from './route.mjs';
import type { Draw, LoadView } from './view.mjs';

const VIEWS: Record<View, LoadView> = {
  overview: () => overview,
  lists: loadLists,
  'look-up': loadLookUp,
  messages: loadMessages,
};

/** `draw` outlives a later `error`, so that what was being read stays. */
let loaded: { url: string; draw?: Draw; error?: unknown } | undefined;

export async function loadView(signal: AbortSignal): Promise<void> {
  const [url, { view, query }, status] = [location.hash, currentRoute(), reading()?.status];
  if (!status) return;
  try {
    const draw = await VIEWS[view](query, status, signal);
    if (!signal.aborted) loaded = { url, draw };
  } catch (error) {
    if (!signal.aborted) loaded = { url, draw: loaded?.url === url ? loaded.draw : undefined, error };
  }
}

export function forgetView(): void {
  loaded = undefined;
}

export function showView(): void {
  const view = byId('view');
  const hadFocus = view.contains(document.activeElement);
  // The view before stays, busy, until this one has loaded, so that a link that is in both keeps the focus.
  const isLoading = loaded?.url !== location.hash;
  view.ariaBusy = String(isLoading);
  view.classList.toggle('stale', reading()?.fresh !== true || loaded?.error !== undefined);
  show('view', ...content(isLoading));
  if (hadFocus && !view.contains(document.activeElement)) view.focus({ preventScroll: true });
}

function content(isLoading: boolean): Child[] {
  const current = reading();
  if (!current) return [];
  if (isLoading && failure) return [card('failure', refusal(failure))];
  if (!loaded) return [html('p', { class: 'empty' }, t.loading)];
  const { draw, error } = loaded;
  return [
    error !== undefined && card('failure', refusal(error), draw && note(t.mayBeOld)),
    ...(draw?.(current) ?? []),
  ];
}
