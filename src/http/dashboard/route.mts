import { code, html, type Child } from './dom.mjs';

export type View = 'overview' | 'lists' | 'look-up' | 'messages';

export interface Route {
  view: View;
  query: URLSearchParams;
}

const VIEWS: View[] = ['lists', 'look-up', 'messages'];

/** After the "#", so that links, reloading and the back button work under any proxy's prefix. */
export function currentRoute(): Route {
  const [, name, query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: VIEWS.find((view) => view === name) ?? 'overview', query: new URLSearchParams(query) };
}

export function urlOf(view: View, query: Record<string, string> = {}): string {
  const search = new URLSearchParams(query).toString();
  return `#/${view === 'overview' ? '' : view}${search && `?${search}`}`;
}

export function link(href: string, ...children: Child[]): HTMLElement {
  return html('a', { href }, ...children);
}

/** One of a row of links, of which one is the current choice. */
export function choice(href: string, chosen: boolean, ...children: Child[]): HTMLElement {
  return html('a', { href, 'aria-current': chosen ? 'page' : undefined }, ...children);
}

/** An id that opens its look-up. */
export function idLink(id: string): HTMLElement {
  return link(urlOf('look-up', { id }), code(id));
}
