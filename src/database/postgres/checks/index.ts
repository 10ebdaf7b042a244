import type { Checks } from '../../checks';

export const postgresChecks: Checks = {};
