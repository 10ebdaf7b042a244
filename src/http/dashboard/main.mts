import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { call, hasToken, Refused, rememberToken } from './api.mjs';
import { showCharts } from './charts.mjs';
import { setClock, tickCountdowns } from './countdown.mjs';
import { byId, input, onAction, onSubmit, show } from './dom.mjs';
import { showFailures, showParked } from './failures.mjs';
import { showFlow } from './flow.mjs';
import { switchLanguage, t, translatePage } from './language.mjs';
import { pay, place, showShop } from './shop.mjs';
import { search, showTimeline } from './timeline.mjs';
import { showVerdict } from './verdict.mjs';

const REFRESH_MS = 2000;
const TICK_MS = 250;

let refreshSoon = (): void => undefined;

async function refresh(): Promise<void> {
  try {
    const status = await call<ReplicaStatus>('status');
    setClock(status.serverTime);
    showVerdict(status);
    showFlow(status);
    showCharts(status.lastHour);
    showFailures(status);
    byId('shop').hidden = !status.shop;
    showAccess();
    await Promise.all([showTimeline(), status.shop && showShop()]);
  } catch (error) {
    showAccess(error as Error);
  }
}

/** Figures that could not be refreshed stay, faded, under the reason. */
function showAccess(error?: Error): void {
  const locked = error instanceof Refused && error.code === 'unauthorized';
  byId('sign-in').hidden = !locked;
  byId('search').hidden = locked;
  byId('token-refused').hidden = !hasToken();
  byId('unreachable').hidden = !error || locked;
  show('unreachable', error && t.unreachable(error.message));
  if (!error || locked) byId('data').hidden = locked;
  byId('data').classList.toggle('stale', error !== undefined);
}

/** One refresh at a time, so that an old answer cannot replace a newer one. A hidden tab asks nothing. */
async function keepFresh(): Promise<never> {
  for (;;) {
    const asked = new Promise<void>((resolve) => (refreshSoon = resolve));
    if (!document.hidden) await refresh();
    await Promise.race([asked, new Promise((resolve) => setTimeout(resolve, REFRESH_MS))]);
  }
}

onSubmit('sign-in', () => {
  rememberToken(input('token').value);
  input('token').value = '';
  refreshSoon();
});
onSubmit('search', () => search(input('search-id').value.trim()));
onSubmit('place', () => place().then(() => refreshSoon()));
onAction('pay', (id) => pay(id).then(() => refreshSoon()));
onAction('explain', search);
byId('language').addEventListener('click', () => {
  switchLanguage();
  refreshSoon();
  void showParked();
});
byId('parked').addEventListener('toggle', () => void showParked());
byId('shop').addEventListener('toggle', () => refreshSoon());
document.addEventListener('visibilitychange', () => refreshSoon());

translatePage();
setInterval(tickCountdowns, TICK_MS);
void keepFresh();
