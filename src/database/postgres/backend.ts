import type { Backend } from '../database';
import { postgresCatalog } from './binding';
import { postgresChecks } from './checks';
import { postgresDialect } from './dialect';
import { postgresFiring } from './firing';
import { postgresStore } from './store';
import { postgresSurvey } from './survey';

export const postgresBackend: Backend = {
  dialect: postgresDialect,
  catalog: postgresCatalog,
  firing: postgresFiring,
  store: postgresStore,
  checks: postgresChecks,
  survey: postgresSurvey,
  hasBundledShop: true,
};
