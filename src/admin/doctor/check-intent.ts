import { quote } from '../../config/error';
import { isShortSecret, LEAST_SECRET_BYTES, MAKE_A_SECRET } from '../../config/secret';
import type { Settings } from '../../config/settings';
import { suggest } from '../../config/suggest';
import { ownTables } from '../../database/own-tables';
import { shopRules } from '../../presets/shop/rules';
import type { Finding } from '../../rules/finding';

/** What the bundled shop raises by request, and not by a rule. */
const SHOP_EVENTS = ['order.paid', 'order.cancelled', 'order.refund_requested'];

/** Settings that are valid, but unlikely to be what their author meant. */
export function checkIntent(settings: Settings): Finding[] {
  return [
    ...checkEmptyFile(settings),
    ...checkEvents(settings),
    ...checkEventsHaveSomewhereToGo(settings),
    ...checkSecrets(settings),
  ];
}

function checkEmptyFile({ emptyFile }: Settings): Finding[] {
  if (emptyFile === undefined) return [];
  return [
    {
      level: 'warning',
      subject: emptyFile,
      message:
        'The file is empty, or its "rules" is, so only the bundled shop runs and none of your own orders is closed.',
      fix: 'Write a rule, or draft one with "order-timeout init --force". If you want the bundled shop, write "shop: on".',
    },
  ];
}

function checkSecrets({ webhooks, shop, rules }: Settings): Finding[] {
  const secrets = [
    ...webhooks.map(({ secret }, index) => ({ key: `webhooks[${index}]`, secret })),
    { key: 'shop.confirm', secret: shop?.confirm?.secret },
    ...rules.flatMap(({ name, confirm, call }) => [
      { key: `rules.${name}.confirm`, secret: confirm?.secret },
      { key: `rules.${name}.call`, secret: call?.request?.secret },
    ]),
  ];
  return secrets
    .filter(({ secret }) => secret !== undefined && isShortSecret(secret))
    .map(({ key }) => ({
      level: 'warning',
      subject: `${key}.secret`,
      message: `The secret is shorter than ${LEAST_SECRET_BYTES} bytes, so its signatures may be forged.`,
      fix: `List a new one before it until the receiver has changed over. ${MAKE_A_SECRET}`,
    }));
}

function checkEvents(settings: Settings): Finding[] {
  const raised = [
    ...[
      ...(settings.shop ? shopRules(settings.shop, ownTables(settings.namespace)) : []),
      ...settings.rules,
    ].flatMap(({ event, latePayment }) => [event ?? [], latePayment?.event ?? []].flat()),
    ...(settings.shop ? SHOP_EVENTS : []),
  ];
  return settings.webhooks.flatMap(({ events = [] }, index) =>
    events
      .filter((event) => !raised.includes(event))
      .map((event): Finding => {
        const meant = suggest(event, raised);
        return {
          level: 'warning',
          subject: `webhooks[${index}].events`,
          message:
            `No rule raises ${quote(event)}, so it is sent only if a stored timer names it.` +
            (meant ? ` Did you mean ${quote(meant)}?` : ''),
          fix: `Unless it is a timer's, correct the name, or give a rule that "event".`,
        };
      }),
  );
}

function checkEventsHaveSomewhereToGo({ brokerOff, rules, webhooks }: Settings): Finding[] {
  const taken = (event: string) => webhooks.some(({ events }) => events?.includes(event) ?? true);
  return (brokerOff ? rules : []).flatMap(({ name, event, latePayment }) =>
    [event ?? [], latePayment?.event ?? []]
      .flat()
      .filter((type) => !taken(type))
      .map((type): Finding => ({
        level: 'warning',
        subject: `rules.${name}`,
        message: `The broker is off and no webhook takes ${quote(type)}, so that event is only written to history.`,
        fix: 'If something should hear of it, add a webhook.',
      })),
  );
}
