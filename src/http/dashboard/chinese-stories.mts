import type { englishStories } from './english-stories.mjs';

type Stories = typeof englishStories;

const at = (time: string): string => time && `于 ${time} `;

const orderSentences: Stories['orderSentences'] = ({ due, fired, paid, because }) => ({
  waiting: `尚未支付。如果仍不支付，将${at(due)}关闭。`,
  postponed: `已延期。如果仍不支付，将${at(due)}关闭。`,
  exempt: '已保留，不会自动关闭。',
  paused: `截至 ${due} 未支付。关单已暂停，所以订单尚未关闭。`,
  overdue: `截至 ${due} 未支付。订单尚未关闭，会尽快关闭。`,
  paid: `已${at(paid)}支付。`,
  cancelled: '已取消。',
  closed: `${due && `截至 ${due} 未支付，`}已${at(fired)}关闭。`,
  closed_early: `已按要求${at(fired)}关闭。`,
  paid_after_close: `关闭之后才支付。订单${at(fired)}关闭，款项${at(paid) || '随后'}到达。`,
  left_alone: `未作处理${because.length > 0 ? '：' : ''}${because.map(([name, value]) => `${name} 为 ${value ?? '空'}`).join('，')}。`,
  no_deadline: '没有截止时间，不会自动关闭。',
  unreadable: '暂时无法读取它的状态。',
});

const stories: Stories['stories'] = {
  waiting: '待支付',
  postponed: '已延期',
  exempt: '已豁免',
  paused: '已暂停',
  overdue: '已逾期',
  paid: '已支付',
  cancelled: '已取消',
  closed: '已关闭',
  closed_early: '已关闭',
  paid_after_close: '关闭后支付',
  left_alone: '未作处理',
  no_deadline: '无截止时间',
  unreadable: '未知',
};

export const chineseStories: Stories = {
  orderSentences,
  otherSentences: (facts) => {
    const { due, fired, rule } = facts;
    return {
      ...orderSentences(facts),
      waiting: `${rule} 将${at(due)}执行。`,
      postponed: `已延期：${rule} 将${at(due)}执行。`,
      exempt: `已从 ${rule} 豁免。`,
      paused: `已${at(due)}到期，但 ${rule} 已暂停。`,
      overdue: `已${at(due)}到期，${rule} 尚未执行。`,
      closed: `${rule} 已${at(fired)}执行。`,
      closed_early: `${rule} 已按要求${at(fired)}执行。`,
      no_deadline: '没有截止时间。',
    };
  },
  stories,
  otherStories: { ...stories, waiting: '等待中', closed: '已执行', closed_early: '已执行' },
  standings: {
    waiting: '尚未到截止时间。',
    postponed: '已延期。',
    exempt: '已豁免。',
    fired: '规则已执行。',
    when_false: '该规则不适用于它。',
    no_deadline: '没有截止时间。',
    before_since: '它早于该规则的生效时间。',
    overdue: '已逾期，服务还没有处理到它。',
    beyond_look_back: '到期太久，规则不会再自动找到它。',
    paused: '已到期，但规则已暂停。',
    locked: '它或它的库存正被其他操作占用，稍后会自动重试。',
    calling: '正在请求商城系统关闭它。',
    still_open: '商城系统尚未关闭它，稍后会再次请求。',
    asking: '正在向支付网关确认。',
    unconfirmed: '支付网关尚未同意，稍后会再次询问。',
    skipped: '支付网关要求不要关闭。',
    failed: '上一次处理失败，稍后会自动重试。',
    unreadable: '规则无法读取它。',
  },
  unknownId: '找不到这个 id。请检查它是否正确，是否是规则所用的 id。',
  inTables: (count) => `有 ${count} 张表含有这个 id。`,
  pastRules: '已移除的规则',
  placed: '下单',
  steps: {
    paid: '已支付',
    paidLate: '发现在关闭之后被支付',
    refund: '收到一笔需要退还的款项',
    cancelled: '已取消',
    reminded: '已提醒支付',
    closed: '已关闭',
    ran: (rule) => `${rule} 已执行`,
  },
  released: '已退回库存',
  unmatched: '找不到库存记录',
  warning: {
    no_lines: '没有找到订单明细，未退回库存',
    below_zero: '预占数量不足',
    fraction_lost: '库存列对数量做了舍入',
  },
  notTold: (name) => `未能通知 ${name}。`,
  notToldYet: (name) => `尚未通知到 ${name}。`,
  tried: (count) => `已尝试 ${count} 次。`,
  nextTry: (time) => `下次重试：${time}。`,
  technical: '技术细节',
  whenHolds: (holds) => (holds ? '满足“when”：' : '不满足“when”：'),
  firedBy: (source, late) => `由${source}发现，比截止时间晚 ${late}。`,
  relay: (type) => ({
    relayed: `${type} 已送达队列。`,
    pending: `${type} 正在等待 RabbitMQ。`,
    broker_off: `${type} 只发往 webhook。`,
    unrouted: `没有队列绑定 ${type}。`,
  }),
};
