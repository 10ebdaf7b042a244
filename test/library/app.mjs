// An app that uses the library in every order, and must then exit by itself. It prints what it saw.
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { createService } from 'order-timeout';

const { first, second, unreachable } = JSON.parse(process.argv[2]);
const seen = {
  sameFromCommonJs: createRequire(import.meta.url)('order-timeout').createService === createService,
};
const failure = (promise) =>
  promise.then(
    () => 'accepted',
    (error) => `${error.name}: ${error.code ?? error.message}`,
  );
const listeners = () => process.eventNames().map((name) => `${String(name)} ${process.listenerCount(name)}`);
const listenersBefore = listeners();

function logged(options) {
  const entries = [];
  const write = (fields, message) => entries.push({ message, ...fields });
  const service = createService({
    ...options,
    logger: { child() {}, info: write, warn: write, error: write },
  });
  async function next(message) {
    while (!entries.some((entry) => entry.message === message)) await sleep(20);
    return entries.find((entry) => entry.message === message);
  }
  return { service, entries, next };
}

const [a, b] = [logged(first), logged({ ...second, http: { port: 0 } })];
await Promise.all([a.service.start(), a.service.start(), b.service.start()]);
await Promise.all([a.service.schedule(1), b.service.schedule('2')]);
seen.fired = [(await a.next('fired')).ids, (await b.next('fired')).ids];
seen.starts = a.entries.filter(({ message }) => message === 'started').length;
seen.ports = process.getActiveResourcesInfo().filter((kind) => kind === 'TCPServerWrap').length;
seen.health = (await fetch(`${(await b.next('listening')).url}/healthz`)).status;
seen.newListeners = listeners().filter((entry) => !listenersBefore.includes(entry));
seen.badId = await failure(a.service.schedule(''));
await Promise.all([a.service.stop(), a.service.stop(), b.service.stop()]);
await a.service.stop();
seen.afterStop = await failure(a.service.schedule(1));

for (const delayMs of [0, 10, 100]) {
  const starting = a.service.start();
  await sleep(delayMs);
  await Promise.all([a.service.stop(), starting]);
}

const waiting = logged({ ...first, databaseUrl: unreachable.databaseUrl });
const starting = waiting.service.start();
await waiting.next('degraded');
await Promise.all([waiting.service.stop(), starting]);

const cutOff = logged({ ...first, amqpUrl: unreachable.amqpUrl });
await cutOff.service.start();
await cutOff.service.stop();

const rules = { close: { table: 'missing', due: 'expires_at' } };
seen.unfit = await failure(logged({ ...first, settings: { rules }, http: { port: 0 } }).service.start());

// A socket takes a moment to close. A forgotten pool would keep its own for a minute.
const open = () => process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind));
for (let tries = 0; tries < 200 && open().length > 0; tries++) await sleep(50);
seen.leftOpen = open();
console.log(JSON.stringify(seen));
