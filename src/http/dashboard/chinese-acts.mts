import type { ActEntry } from '../../admin/reports/story-schema.js';
import type { Act } from './acts.mjs';
import type { englishActs } from './english-acts.mjs';

const named = ({ id, closes }: Act): string => `${closes ? '订单' : '记录'} ${id ?? ''} `;
const parked = ({ id, count }: Act): string => (id ? '这条消息' : `全部 ${count ?? ''} 条搁置的消息`);

const DONE: Record<ActEntry['kind'], string> = {
  postpone: '已延期',
  unpostpone: '已撤销延期',
  fire: '要求提前处理',
  pause: '已暂停',
  resume: '已恢复',
  retry_row: '已重试',
  retry_webhook: '已重发 webhook',
  retry_events: '已重新发布事件',
  replay_parked: '已重放搁置的消息',
  discard_parked: '已丢弃搁置的消息',
};

export const chineseActs: typeof englishActs = {
  acts: {
    postpone: {
      label: () => '延期',
      question: (act) => `为${named(act)}延期？`,
      effect: () => '从截止时间起顺延；如果已经过期，则从现在算起。',
      done: (_act, { deadline }) => `新的截止时间是 ${deadline}。`,
    },
    exempt: {
      label: ({ closes }) => (closes ? '不再自动关闭' : '豁免'),
      question: (act) => (act.closes ? `不再自动关闭${named(act)}？` : `豁免${named(act)}？`),
      effect: ({ closes, rule = '' }) =>
        closes ? '撤销之前，它不会关闭，库存继续占用。' : `撤销之前，${rule} 不会处理它。`,
      done: (act) => `规则不再处理${named(act)}。`,
    },
    unpostpone: {
      label: () => '撤销延期',
      question: (act) => `恢复${named(act)}原来的截止时间？`,
      effect: ({ closes }) => `如果原来的截止时间已过，它会立即${closes ? '关闭' : '被处理'}。`,
      done: (act) => `${named(act)}已恢复原来的截止时间。`,
    },
    fire: {
      label: ({ closes }) => (closes ? '立即关闭' : '立即执行'),
      question: (act) =>
        act.closes ? `立即关闭${named(act)}？` : `立即对${named(act)}执行 ${act.rule ?? ''}？`,
      effect: ({ closes }) =>
        closes ? '效果与到期关闭相同。如果已经支付，则不做任何改动。' : '效果与到期执行相同。',
      done: ({ closes }, { fired }) => (fired ? (closes ? '已关闭。' : '已执行。') : '商城系统正在处理。'),
    },
    retry: {
      label: ({ id }) => (id ? '重试' : '全部重试'),
      question: ({ id }) => (id ? `立即重试 ${id}？` : '立即重试所有受阻的记录？'),
      effect: () => '不再等待下一次自动重试。请先排除原因。',
      done: (_act, { count }) => `即将重试 ${count} 条。`,
    },
    pause: {
      label: ({ rule }) => (rule ? '暂停' : '全部暂停'),
      question: ({ rule }) => (rule ? `暂停 ${rule}？` : '暂停所有规则？'),
      effect: () => '恢复之前，到期的记录保持原样。买家仍然可以下单和支付。',
      done: () => '已暂停。',
    },
    resume: {
      label: ({ rule }) => (rule ? '恢复' : '全部恢复'),
      question: ({ rule }) => (rule ? `恢复 ${rule}？` : '恢复所有规则？'),
      effect: ({ count, closes }) =>
        `已逾期的${count ? ` ${count} 条` : ''}记录会立即${closes ? '关闭' : '触发'}，但不超过熔断上限。`,
      done: () => '已恢复。',
    },
    retryWebhook: {
      label: () => '重发',
      question: ({ id = '' }) => `立即向 ${id} 重发未送达的事件？`,
      effect: () => '事件 id 不变，接收方可以据此去重。',
      done: (_act, { count }) => `即将重发 ${count} 条。`,
    },
    retryEvents: {
      label: () => '重新发布',
      question: () => '重新发布没有队列接收的事件？',
      effect: () => '请先绑定队列，否则它们还会回到这里。',
      done: (_act, { count }) => `即将重新发布 ${count} 条。`,
    },
    replay: {
      label: ({ id }) => (id ? '重放' : '全部重放'),
      question: (act) => `重放${parked(act)}？`,
      effect: () => '仍然无法使用的消息会再次被搁置。',
      done: (_act, { count }) => `已重放 ${count} 条。`,
    },
    discard: {
      label: ({ id }) => (id ? '丢弃' : '全部丢弃'),
      question: (act) => `丢弃${parked(act)}？`,
      effect: () => '订单不受影响。',
      done: (_act, { count }) => `已丢弃 ${count} 条。`,
    },
  },
  actDone: ({ kind, until }) => (kind === 'postpone' && until === null ? '已豁免' : DONE[kind]),
  irreversible: '此操作无法撤销。',
  howLong: '延长多久',
  untilATime: '指定时间…',
  newDeadline: '新的截止时间',
  why: '原因',
  whyIfAny: '原因（选填）',
  cancel: '取消',
  mayBeDone: '没有收到响应，操作可能已经生效。可以放心再次确认，它只会执行一次。',
  notConfirmed: (label) => `“${label}”未得到确认，请查看是否已生效。`,
  noAnswer: '服务没有响应。',
  refused: '服务拒绝了请求：',
  refusals: {
    row_not_found: '没有这条记录。',
    rule_not_found: '没有这条规则。',
    rule_unreadable: '该规则无法读取记录。',
    not_eligible: '未做任何改动：它已支付或已关闭，或者不适用该规则。',
    no_deadline: '它没有截止时间，无需延期。',
    not_later: '请选择晚于当前时间和原截止时间的时间。',
    postponed: '它已被豁免。请先撤销，或指定一个时间。',
    call_under_way: '商城系统正在关闭它，未做任何改动。',
    paused: '规则已暂停，未做任何改动。',
    not_fired: '现在无法完成。',
    locked: '其他操作正在修改它，未做任何改动，请重试。',
    read_only: '该令牌只能查看，不能操作。',
    unauthorized: '请重新登录。',
    database_unavailable: '数据库没有响应。',
    broker_unavailable: 'RabbitMQ 没有响应。',
    broker_off: '该服务未启用 RabbitMQ。',
    not_started: '服务尚未启动完成。',
    insufficient_stock: '库存不足。',
    unknown_sku: '没有这个 SKU。',
    invalid_request: '输入有误：',
  },
};
