import { text, wordsOf } from './settings-fields';

const path = text
  // JSONPath's spellings of the same: $.data.id, args[0]
  .transform((typed) =>
    typed
      .replace(/\[(\d+)\]/g, '.$1')
      .replace(/^\$?\./, '')
      .split('.'),
  )
  .refine(
    (keys) => keys.every((key) => /^[^[\]*/]+$/.test(key)),
    'Must be keys with dots between them, such as data.orderId or args.0.',
  );

/** The paths to try, each as its keys. */
export const messageId = wordsOf(path).refine(
  (paths) => paths.length > 0,
  'Is empty. Give a path such as data.orderId, or remove the key.',
);
