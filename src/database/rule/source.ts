/** What can make a rule fire. */
export const FIRING_SOURCES = ['message', 'backlog', 'sweep', 'read'] as const;

/** `request` is a change that a caller asked for, such as a cancellation. */
export type Source = (typeof FIRING_SOURCES)[number] | 'request';
