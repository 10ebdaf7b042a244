import { randomKey, Refused, send, type Change } from './api.mjs';
import { byId, dialog, html, input, line, onAction, onSubmit, show, type Child } from './dom.mjs';
import { formatSpan, t } from './language.mjs';
import { refusal } from './refusal.mjs';
import { outcomeOf, requestFor, type Act, type ActAnswer } from './acts.mjs';

const DONE_SHOWN_MS = 8000;
const MINUTE_MS = 60_000;
const LENGTHS_IN_MINUTES = [10, 30, 60, 180, 1440];
const IRREVERSIBLE: Act['kind'][] = ['fire', 'discard'];

let mayAct = false;
let open: { act: Act; key: string } | undefined;
let clearDone: number | undefined;

export function allowActs(allowed: boolean): void {
  mayAct = allowed;
}

/** Nothing, for a reader whose token cannot act. */
export function actButton(act: Act, label = t.acts[act.kind].label(act)): Child {
  const attributes = { 'data-key': act.kind, 'data-act': JSON.stringify(act), 'aria-haspopup': 'dialog' };
  return mayAct && html('button', attributes, label);
}

export function handleActs(afterAct: () => void): void {
  onAction('act', (act) => ask(JSON.parse(act) as Act));
  onSubmit('act-form', () => confirm().then(afterAct));
  byId('act-cancel').addEventListener('click', () => dialog('act').close());
  byId('length').addEventListener('change', showUntil);
}

function ask(act: Act): void {
  open = { act, key: randomKey() };
  const words = t.acts[act.kind];
  const irreversible = IRREVERSIBLE.includes(act.kind);
  const lengths = LENGTHS_IN_MINUTES.map((minutes) =>
    html('option', { value: `${minutes}m` }, formatSpan(minutes * MINUTE_MS, 'long')),
  );
  show('act-title', words.question(act));
  show('act-effect', line(words.effect(act)), irreversible && html('p', { class: 'bad' }, t.irreversible));
  show('length', ...lengths, html('option', { value: '' }, t.untilATime));
  show('act-refusal');
  show('act-confirm', words.label(act));
  (byId('act-form') as HTMLFormElement).reset();
  byId('act-confirm').className = irreversible ? 'danger' : 'primary';
  byId('act-length').hidden = act.kind !== 'postpone';
  // Enter submits from the field, so without this a key held down would both open the question and answer it.
  input('reason').required = irreversible;
  byId('reason-label').textContent = irreversible ? t.why : t.whyIfAny;
  showUntil();
  dialog('act').showModal();
}

function showUntil(): void {
  input('until').required = input('length').value === '';
  byId('act-until').hidden = !input('until').required;
}

async function confirm(): Promise<void> {
  const asked = open;
  if (!asked) return;
  const { act, key } = asked;
  show('act-refusal');
  try {
    const answer = await send<ActAnswer>(withFields(act), key);
    if (open === asked) dialog('act').close();
    sayDone(t.acts[act.kind].done(act, outcomeOf(answer)));
  } catch (error) {
    // Without an answer it may have been done. Then the key stays, so that confirming again cannot do it twice.
    if (error instanceof Refused && error.problem.code !== 'database_unavailable') asked.key = randomKey();
    const why = error instanceof Refused ? refusal(error) : html('p', { class: 'bad' }, t.mayBeDone);
    if (open === asked && dialog('act').open) show('act-refusal', why);
    else sayDone(t.notConfirmed(t.acts[act.kind].label(act)));
  }
}

function withFields(act: Act): Change {
  const request = requestFor(act);
  const by = input('length').value;
  const length = () => (by ? { by } : { until: new Date(input('until').value).toISOString() });
  const reason = input('reason').value.trim() || undefined;
  return { ...request, body: { ...request.body, ...(act.kind === 'postpone' && length()), reason } };
}

function sayDone(text: string): void {
  show('done', text);
  clearTimeout(clearDone);
  clearDone = setTimeout(() => show('done'), DONE_SHOWN_MS);
}
