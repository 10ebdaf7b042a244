import type { FiringSteps } from '../../firing-steps';

export const postgresFiring: FiringSteps = {};
