import type { FiringSteps } from '../../firing-steps';

export const mysqlFiring: FiringSteps = {};
