import type { StatusProblem } from '../../admin/reports/status-schema.js';
import type { Verdict } from '../../admin/reports/verdict-schema.js';

export const PROBLEMS: Record<StatusProblem['code'], string> = {
  paused: '规则已暂停触发。运行“order-timeout resume”即可恢复。',
  database_read_only: '数据库不接受写入。请把 DATABASE_URL 指向主库，或等待主从切换结束。',
  braked: '该规则已熔断。请先查看等待中的记录，再决定是否恢复。',
  rule_paused: '该规则已暂停。',
  overdue: '有记录逾期未处理。运行“order-timeout explain ID”查看原因。',
  rule_unreadable: '该规则无法读取数据表。请运行“order-timeout doctor”检查。',
  rows_failed: '有记录处理失败，正在退避重试。排除原因后运行“order-timeout retry rows”。',
  rows_blocked: '有记录在等待行锁、确认接口或关单调用，稍后会自动重试。',
  slow_then: '“then”中有语句执行缓慢，支付或下单可能在等待它持有的锁。请为它添加索引。',
  late_payment: '有订单在关闭之后被支付。请逐一退款，或重新预留库存。',
  late_payment_unchecked: '部分已关闭的记录无法检查是否迟到支付。请修正“latePayment.when”或该记录。',
  release_no_lines:
    '过去 24 小时内，有记录触发时没有找到明细，未释放库存。请检查 release 的“order”和“where”。',
  release_no_stock_row:
    '过去 24 小时内，有明细找不到库存记录，未释放库存。请检查“match”，“order-timeout explain ID”会列出这些明细。',
  release_below_zero:
    '过去 24 小时内，有释放数量大于预占数量。请核对这些库存，“order-timeout explain ID”会列出它们。',
  release_fraction_lost: '过去 24 小时内，库存列对释放数量做了舍入。请把该列改为 numeric，并更正库存。',
  broker_unreachable: 'RabbitMQ 没有响应，收不到唤醒消息，也发不出事件。请检查 RabbitMQ 和 AMQP_URL。',
  queue_missing: '队列不存在。使用这份配置的服务运行时会重新声明它。',
  no_consumer: '没有实例在消费唤醒消息。请启动实例，或查看它的 /readyz。',
  no_replica: '没有实例在运行，规则不会被触发。请启动实例。',
  sweep_fires: '扫描正在替队列干活。请确认每个订单都发布了消息，并运行“order-timeout doctor”。',
  parked: '有消息被搁置。运行“order-timeout parked list”查看原因。',
  events_stuck: '事件等待 RabbitMQ 已超过一分钟。请检查它的告警和绑定了事件的队列。',
  webhook_failing: '发往该 webhook 的事件已等待超过一分钟，稍后会自动重试。',
  webhook_failed: '有投递已最终失败。修复接口后运行“order-timeout retry webhooks”。',
  database_shared:
    '两套部署共用了这个 schema，会互相取走事件和定时器，暂停一个也会停掉另一个。请为它们各设一个“namespace”。',
  vhost_shared:
    '该队列的消费者多于此数据库中的副本，可能有另一套部署在取走唤醒消息。请为它们各设一个“namespace”。0.1.0 版的副本在升级前也会如此显示。',
  rules_differ:
    '各副本运行着该规则的不同版本，谁先发现到期就由谁触发。请完成发布；如果这是两个应用，请为它们各设一个“namespace”。',
  webhook_removed: '有事件在等待一个已从配置中移除的 webhook。请恢复该配置，或删除这些投递。',
};

const STAYS_OPEN = '订单保持未关闭，库存继续占用。';
const UNTIL_RESUMED = '恢复之前，到期的记录保持原样。';

export const verdicts = (rules: string): Record<Verdict['code'], [headline: string, advice?: string]> => ({
  database_unavailable: [
    '无法关闭任何订单：数据库没有响应。',
    `${STAYS_OPEN}数据库恢复后会自动关闭。请检查 DATABASE_URL，并确认数据库在运行。`,
  ],
  not_started: ['该实例尚未启动完成，还不能关闭订单。', '它的 /readyz 会说明在等待什么。'],
  database_read_only: ['无法关闭任何订单：数据库处于只读状态。', STAYS_OPEN],
  no_replica: ['无法关闭任何订单：没有实例在运行。', `${STAYS_OPEN}请运行“order-timeout serve”。`],
  broker_down: [
    '无法关闭任何订单：收不到 RabbitMQ 的唤醒消息，且扫描已关闭。',
    `${STAYS_OPEN}请检查 AMQP_URL 和 RabbitMQ，或开启“sweep”。`,
  ],
  rule_unreadable: [
    `规则 ${rules} 无法读取记录，已停止触发。`,
    '它的记录保持原样。请运行“order-timeout doctor”检查。',
  ],
  braked: [`规则 ${rules} 已熔断。`, UNTIL_RESUMED],
  paused: ['所有规则已暂停，订单不会关闭。', `${STAYS_OPEN}恢复后，到期的订单会立即关闭。`],
  late: [`规则 ${rules} 有记录逾期未处理。`, '运行“order-timeout explain ID”查看原因。'],
  rule_paused: [`规则 ${rules} 已暂停。`, UNTIL_RESUMED],
  rows_stuck: [`规则 ${rules} 有记录受阻。`, '它们会自动重试，不影响其他记录。'],
  sweep_only: [
    '订单会晚几秒关闭：收不到 RabbitMQ 的唤醒消息，目前靠扫描发现。',
    '请检查 AMQP_URL，并确认 RabbitMQ 在运行。',
  ],
  slow: ['无法确定订单是否按时关闭：数据库响应缓慢。', '请检查是否有锁表或长事务。'],
  attention: ['订单正在按时关闭，但有事项需要处理。'],
  on_time: ['订单正在按时关闭。'],
});
