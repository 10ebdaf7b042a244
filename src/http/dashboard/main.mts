import { allowActs, handleActs } from './act-dialog.mjs';
import { forgetToken, hasToken, rememberToken } from './api.mjs';
import { forgetStatus, needsToken, reading, readStatus, STATUS_EVERY_MS } from './connection.mjs';
import { tickCountdowns } from './countdown.mjs';
import { forgetView, loadView, showView } from './current-view.mjs';
import { byId, dialog, ignoreSecondClicks, input, onAction, onSubmit, show } from './dom.mjs';
import { switchLanguage, t, translatePage } from './language.mjs';
import { forgetParked } from './messages.mjs';
import { repeat } from './repeat.mjs';
import { choice, currentRoute, urlOf } from './route.mjs';
import { pay, place, showShop } from './shop.mjs';
import { showVerdict } from './verdict.mjs';

const VIEW_EVERY_MS = 2000;
const TICK_MS = 250;

let shownAsFresh: boolean | undefined;

function showPage(): void {
  const current = reading();
  const [status, locked] = [current?.status, needsToken()];
  const { view } = currentRoute();
  if (locked) lock();
  byId('sign-in').hidden = !locked;
  byId('data').hidden = locked;
  byId('sign-out').hidden = locked || !hasToken();
  byId('views').hidden = byId('search').hidden = !status;
  byId('read-only').hidden = status?.mayAct !== false;
  byId('shop').hidden = !(view === 'overview' && status?.shop && status.mayAct);
  byId('shop').classList.toggle('stale', !current?.fresh);
  shownAsFresh = current?.fresh;
  allowActs(status?.mayAct === true);
  const views = ['overview', 'lists', 'messages'] as const;
  show('views', ...views.map((name) => choice(urlOf(name), name === view, t.views[name])));
  showVerdict();
  showView();
}

/** Nothing that was read with a token stays in the page without one. */
function lock(): void {
  forgetView();
  forgetParked();
  dialog('act').close();
  for (const id of ['placed', 'stock', 'shop-answer', 'done']) show(id);
  byId('token-refused').hidden = !hasToken();
  if (!byId('sign-in').hidden) return;
  byId('sign-in').hidden = false;
  byId('token').focus();
}

function tick(): void {
  tickCountdowns();
  if (reading()?.fresh === shownAsFresh) showVerdict();
  else showPage();
}

const refreshView = repeat(async (signal) => {
  await loadView(signal);
  showPage();
}, VIEW_EVERY_MS);

// A failure to read is the verdict's to report.
const refreshShop = repeat((signal) => showShop(signal).catch(() => undefined), STATUS_EVERY_MS);

const refreshStatus = repeat(async (signal) => {
  const isFirst = !reading();
  await readStatus(signal);
  showPage();
  if (isFirst && reading()) refreshContent();
}, STATUS_EVERY_MS);

function refreshContent(): void {
  refreshView();
  refreshShop();
}

function followUrl(): void {
  input('search-id').value = currentRoute().query.get('id') ?? '';
  forgetParked();
  showPage();
  refreshContent();
}

onSubmit('sign-in', () => {
  rememberToken(input('token').value);
  input('token').value = '';
  refreshStatus();
});
byId('sign-out').addEventListener('click', () => {
  forgetToken();
  forgetStatus();
  showPage();
  refreshStatus();
});
onSubmit('search', () => {
  const id = input('search-id').value.trim();
  if (id !== '') location.hash = urlOf('look-up', { id });
});
onSubmit('place', place);
onAction('pay', (id) => pay(id).then(refreshShop));
handleActs(() => {
  forgetParked();
  refreshView();
});
byId('language').addEventListener('click', () => {
  switchLanguage();
  show('shop-answer');
  showPage();
  refreshShop();
});
byId('shop').addEventListener('toggle', refreshShop);
window.addEventListener('hashchange', followUrl);

ignoreSecondClicks();
translatePage();
followUrl();
setInterval(tick, TICK_MS);
