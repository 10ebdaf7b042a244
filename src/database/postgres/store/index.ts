import type { Store } from '../../store';

export const postgresStore: Store = {};
