/** A string becomes a text node. Nothing on this page is ever parsed as HTML. */
export type Child = Node | string | false | null | undefined;

type Attributes = Record<string, string | number | undefined>;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) element.setAttribute(name, String(value));
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function html(
  tag: keyof HTMLElementTagNameMap,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElement {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(
  tag: keyof SVGElementTagNameMap,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElement {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

export function input(id: string): HTMLInputElement {
  return byId(id) as HTMLInputElement;
}

export function details(id: string): HTMLDetailsElement {
  return byId(id) as HTMLDetailsElement;
}

export function dialog(id: string): HTMLDialogElement {
  return byId(id) as HTMLDialogElement;
}

/** Changes only what differs, so that a refresh keeps the focus, the selection and a click under way. */
export function show(id: string, ...children: Child[]): void {
  update(byId(id), html('div', {}, ...children));
}

/** Children with `data-key` keep their elements when their neighbours come and go. The rest match in order. */
function update(shown: Node, wanted: Node): void {
  const unused = [...shown.childNodes];
  const pairs = [...wanted.childNodes].map((fresh) => {
    const index = unused.findIndex((old) => old.nodeName === fresh.nodeName && keyOf(old) === keyOf(fresh));
    return { fresh, old: index === -1 ? undefined : unused.splice(index, 1)[0] };
  });
  // First, because moving an element past these would take its focus.
  for (const node of unused) node.remove();
  pairs.forEach(({ fresh, old }, index) => {
    const occupant = shown.childNodes[index] ?? null;
    if (old !== occupant) shown.insertBefore(old ?? fresh, occupant);
    if (old instanceof Element) {
      copyAttributes(old, fresh as Element);
      update(old, fresh);
    } else if (old && old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
}

function keyOf(node: Node): string | null {
  return node instanceof Element ? node.getAttribute('data-key') : null;
}

function copyAttributes(old: Element, fresh: Element): void {
  // Whether a <details> is open is the reader's choice.
  for (const name of old.getAttributeNames())
    if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

/** Ignores a submission while the one before it is being handled. */
export function onSubmit(id: string, handle: () => unknown): void {
  const form = byId(id);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    if (form.ariaBusy === 'true') return;
    form.ariaBusy = 'true';
    void Promise.resolve(handle()).finally(() => (form.ariaBusy = 'false'));
  });
}

/** Handles every button, now or later, that has the attribute `data-<action>`. */
export function onAction(action: string, handle: (value: string) => unknown): void {
  document.addEventListener('click', ({ target }) => {
    const value = (target as Element).closest(`[data-${action}]`)?.getAttribute(`data-${action}`);
    if (typeof value === 'string') handle(value);
  });
}

/** The second click of a double click may land on a button that the first one brought up, or uncovered. */
export function ignoreSecondClicks(): void {
  const ignore = (event: MouseEvent): void => {
    if (event.detail < 2 || !(event.target as Element).closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener('click', ignore, { capture: true });
}

export interface Row {
  key: string;
  cells: Child[];
}

/** A narrow screen shows each row as a block, and each cell beside its column's name. */
export function table(head: string[], rows: Row[]): Child {
  if (rows.length === 0) return null;
  const row = ({ key, cells }: Row) =>
    html(
      'tr',
      { 'data-key': key },
      ...cells.map((cell, column) => html('td', { 'data-label': head[column] }, cell)),
    );
  return html(
    'table',
    {},
    html('thead', {}, html('tr', {}, ...head.map((name) => html(name ? 'th' : 'td', {}, name)))),
    html('tbody', {}, ...rows.map(row)),
  );
}

export function figures(pairs: [label: string, ...value: Child[]][]): Child {
  const each = pairs.map(([label, ...value]) =>
    html('div', {}, html('dt', {}, label), html('dd', {}, ...value)),
  );
  return html('dl', { class: 'figures' }, ...each);
}

export function code(text: string): HTMLElement {
  return html('code', {}, text);
}

export function note(...children: Child[]): HTMLElement {
  return html('span', { class: 'note' }, ...children);
}

export function line(...children: Child[]): HTMLElement {
  return html('p', {}, ...children);
}

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export function tag(tone: Tone, text: string): HTMLElement {
  return html('span', { class: `tag ${tone}` }, text);
}

export function card(key: string, ...children: Child[]): HTMLElement {
  return html('section', { class: 'card', 'data-key': key }, ...children);
}

/** Children that stand side by side, and wrap. */
export function group(...children: Child[]): Child {
  return children.some(Boolean) && html('div', { class: 'group' }, ...children);
}

/** A title on the left, and the rest on the right. */
export function heading(title: Child, ...beside: Child[]): HTMLElement {
  return html('div', { class: 'heading' }, title, group(...beside));
}

/** One of our sentences, with each command that it quotes set as code. */
export function prose(text: string): Child[] {
  return text.split(/["“](order-timeout [^"”]+)["”]/).map((part, index) => (index % 2 ? code(part) : part));
}

/** A row's columns, or a rule's `data`. */
export function values(record: Record<string, unknown> | null): Child {
  const each = Object.entries(record ?? {}).map(([name, value]) =>
    html(
      'div',
      {},
      html('dt', {}, name),
      html('dd', {}, typeof value === 'string' ? value : value === null ? '–' : JSON.stringify(value)),
    ),
  );
  return each.length > 0 && html('dl', { class: 'values' }, ...each);
}
