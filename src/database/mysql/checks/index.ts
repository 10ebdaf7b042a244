import type { Checks } from '../../checks';

export const mysqlChecks: Checks = {};
