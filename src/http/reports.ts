import type { Link } from '../broker/link';
import { Management } from '../broker/management';
import { requireAmqpUrls, type Environment } from '../config/environment';
import type { Database } from '../database/database';
import type { Reports } from './app';
import { explain } from '../admin/reports/explain';
import type { Installation } from '../admin/reports/installation';
import { LISTED_BY_DEFAULT, listParked } from '../admin/reports/list-parked';
import { shared } from '../admin/reports/pacing';
import { queueReader } from '../admin/reports/read-queues';
import { readStatus } from '../admin/reports/read-status';
import { statusReader } from './status-reader';

export interface ReportParts {
  installation: Installation;
  /** Not for the status, which must answer while requests fill this pool. */
  requestDb: Database;
  /** One that never publishes, so that a broker alarm does not block it. Absent with `broker: off`. */
  link: Link | undefined;
  environment: Environment;
}

export function reportsOf({ installation, requestDb, link, environment }: ReportParts): Reports {
  const { managementUrl } = environment;
  const queuesUrl =
    managementUrl && link ? new Management(managementUrl, requireAmqpUrls(environment)).queuesUrl : null;
  const shop = installation.settings.shop !== null;
  const readQueues = queueReader(link, installation.settings);
  return {
    status: statusReader(installation.db, async () => ({
      ...(await readStatus(installation, readQueues, { inReplica: true })),
      shop,
      queuesUrl,
    })),
    explain: (id) => explain({ ...installation, db: requestDb }, id),
    listParked: shared(() => listParked(requestDb, link, LISTED_BY_DEFAULT)),
  };
}
