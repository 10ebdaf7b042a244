/** Claims on our own tables, which each database makes in its own way. */
export interface Store {}
