import { describeError, isUnavailable } from '../database/errors';
import type { Problems } from '../observe/problems';

/** For a part that works on demand. An outage is left to the loops, which also know when it has ended. */
export function noteFailure(problems: Problems, part: string, error: unknown): void {
  if (!isUnavailable(error)) problems.note(part, describeError(error));
}
