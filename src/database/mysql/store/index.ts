import type { Store } from '../../store';

export const mysqlStore: Store = {};
