import type { Child } from './find-children';
import type { Sampler } from './sample-rows';
import type { ShopColumn, ShopTable } from './shop-schema';

/** What every guess starts from. */
export interface Shop {
  sampler: Sampler;
  tables: ShopTable[];
  orders: ShopTable;
  /** Empty if the orders have no key. */
  id: ShopColumn[];
  children: Child[];
}
