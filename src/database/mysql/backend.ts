import type { Backend } from '../database';
import { mysqlCatalog } from './binding';
import { mysqlChecks } from './checks';
import { mysqlDialect } from './dialect';
import { mysqlFiring } from './firing';
import { mysqlStore } from './store';
import { mysqlSurvey } from './survey';

export const mysqlBackend: Backend = {
  dialect: mysqlDialect,
  catalog: mysqlCatalog,
  firing: mysqlFiring,
  store: mysqlStore,
  checks: mysqlChecks,
  survey: mysqlSurvey,
  hasBundledShop: false,
};
