/** The SQL names of the service's own tables, which depend on the namespace. */
export interface OwnTables {
  schema: string;
  history: string;
  releaseWarnings: string;
  outbox: string;
  deliveries: string;
  webhookRests: string;
  calls: string;
  markers: string;
  holds: string;
  ruleStates: string;
  pause: string;
  rulePauses: string;
  brakeCounts: string;
  acts: string;
  parkedMessages: string;
  timers: string;
  latePayments: string;
  latePaymentScans: string;
  replicas: string;
  orders: string;
  orderItems: string;
  stock: string;
}

export function ownTables(namespace?: string): OwnTables {
  const schema = namespace === undefined ? 'order_timeout' : `order_timeout_${namespace}`;
  return {
    schema,
    history: `${schema}.history`,
    releaseWarnings: `${schema}.release_warnings`,
    outbox: `${schema}.outbox`,
    deliveries: `${schema}.deliveries`,
    webhookRests: `${schema}.webhook_rests`,
    calls: `${schema}.calls`,
    markers: `${schema}.markers`,
    holds: `${schema}.holds`,
    ruleStates: `${schema}.rule_states`,
    pause: `${schema}.pause`,
    rulePauses: `${schema}.rule_pauses`,
    brakeCounts: `${schema}.brake_counts`,
    acts: `${schema}.acts`,
    parkedMessages: `${schema}.parked_messages`,
    latePayments: `${schema}.late_payments`,
    latePaymentScans: `${schema}.late_payment_scans`,
    timers: `${schema}.timers`,
    replicas: `${schema}.replicas`,
    orders: `${schema}.orders`,
    orderItems: `${schema}.order_items`,
    stock: `${schema}.stock`,
  };
}
