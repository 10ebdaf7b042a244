import { InvalidArgumentError, Option } from 'commander';
import { MAX_REASON_LENGTH } from '../admin/acts/act';

export function reasonOption(): Option {
  return new Option('--reason <text>', 'why; it is kept with the act').argParser((text) => {
    if (text.length <= MAX_REASON_LENGTH) return text;
    throw new InvalidArgumentError(`Write at most ${MAX_REASON_LENGTH} characters.`);
  });
}
