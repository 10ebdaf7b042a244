/**
 * The service stores a reason as an English sentence, often around a server's own text. These are our parts of such
 * sentences, applied in order. What none of them matches is shown as it came.
 */
const PHRASES: [english: string | RegExp, chinese: string][] = [
  // Why a row is stuck.
  ['it needs a row that another transaction has locked', '它需要的记录被另一个事务锁住'],
  ['another transaction has locked the row', '该记录被另一个事务锁住'],
  [/^"set" leaves "when" true.*back\./, '执行“set”后“when”仍然成立，规则会不停触发，因此已回滚。'],
  [/^"match" finds several stock rows.* key/, '“match”为一条明细找到了多条库存记录，请补全键'],
  [/^its release would take (.+) below zero\. Correct the count\./, '释放会使 $1 小于零，请更正库存数。'],
  ['a trigger or a policy skipped the change to its stock row', '触发器或策略跳过了对库存记录的修改'],
  [/^it cannot judge the row (".*"):/, '无法判断记录 $1：'],

  // What an endpoint or a handler did.
  [/^the confirm endpoint /, '确认接口'],
  [/^the endpoint /, '接口'],
  [/^the handler /, '处理函数'],
  [/(?<=接口)answered /, '返回了 '],
  [/(?<=接口)did not answer /, '没有返回 '],
  [/(?<=接口)gave no answer /, '没有响应 '],
  [/(?<=函数)did not finish /, '没有完成 '],
  [/(?<=函数)threw /, '抛出了 '],
  [/(?<=函数)returned/, '已返回'],
  [', but the row does not meet "done"', '，但记录仍不满足“done”'],
  [/^no answer within (\d+) ms/, '$1 毫秒内没有响应'],
  [/ within (\d+) ms/, '（已等待 $1 毫秒）'],
  [' before the service stopped', '（服务已停止）'],
  [' is NULL, so it cannot stand in the URL', ' 为 NULL，不能放进 URL'],
  [` is empty, "." or "..", which would change the URL's path`, ' 为空、“.”或“..”，会改变 URL 的路径'],
  [' has a control character, so it cannot stand in a header', ' 含有控制字符，不能放进请求头'],

  // Why a message is parked.
  [/^(\d+) ids of a list cannot be used\. The first: /, '列表中有 $1 个 id 无法使用。第一个：'],
  [
    /not found: no row had the id (.*) for a minute\..*/,
    '一分钟内没有找到 id 为 $1 的记录。请在事务提交后再发布；若记录在另一张表，请写明规则。',
  ],
  [/The database refuses the id (".*"):/, '数据库不接受 id $1：'],
  [/^RabbitMQ dead-lettered it from (\S+):/, 'RabbitMQ 把它从 $1 转为死信：'],
  ['No reason was given.', '未给出原因。'],
  [/The body has (\d+) bytes; the limit is 1 MiB\./, '消息体有 $1 字节，上限是 1 MiB。'],
  ['The body is not UTF-8 or UTF-16 text.', '消息体不是 UTF-8 或 UTF-16 文本。'],
  ['The body is empty.', '消息体为空。'],
  ['The body is neither JSON nor a bare id.', '消息体既不是 JSON，也不是单独的 id。'],
  [/The body is not valid JSON[^.]*\./, '消息体不是有效的 JSON。'],
  [/The body is (".*"), not an id\./, '消息体是 $1，不是 id。'],
  [/The body is a list\..*/, '消息体是一个列表。请发送 {"orderIds":[...]}，或把“messageId”设为 id 的路径。'],
  [/The body is (.*)\.(?= Send JSON)/, '无法读取这种格式的消息体（$1）。'],
  ['The JSON is nested too deeply.', 'JSON 嵌套过深。'],
  ['The JSON has several different ids.', 'JSON 中有多个不同的 id。'],
  [
    /The JSON has nothing where.*/,
    '“messageId”指向的位置没有内容，也没有“orderId”。请把 id 的路径加入“messageId”。',
  ],
  [/The JSON has no .*/, 'JSON 中没有 id。请发送“orderId”，或把“messageId”设为 id 的路径。'],
  ['The id is neither a string nor a number.', 'id 既不是字符串，也不是数字。'],
  ['The id is empty.', 'id 为空。'],
  [/The id is longer than (\d+) characters\..*/, 'id 超过 $1 个字符。请只发送记录的 id。'],
  [/The id holds a NUL.*/, 'id 含有 NUL 或不完整的代理对。请发送有效的文本。'],
  [/The id is not a whole number\..*/, 'id 不是整数。请以字符串发送。'],
  [/The id is a floating-point.*/, 'id 是浮点数，可能已被舍入。请以字符串发送。'],
  [/The id is a list, but.*/, 'id 是列表，但主键只有一列。多个 id 请放在“orderIds”中。'],
  [/The id has (\d+) values\..*/, 'id 有 $1 个值。请按顺序为主键的每一列各发送一个。'],
  [/The "rule" is not the name.*/, '“rule”不是一条规则的名称。请使用配置文件中的名称，或不填。'],
  ['The "orderIds" is not one list.', '“orderIds”不是一个列表。'],
  [/The list has (\d+) ids;.*/, '列表中有 $1 个 id，上限是 1,000。请分成多条消息。'],
  [/ ?Send JSON such as (.*)\.$/, '请发送形如 $1 的 JSON。'],

  // The servers.
  [/^no answer from the database: /, '数据库没有响应：'],
  [/it was silent for (\d+) ms/, '已等待 $1 毫秒'],
  [/^It fired (\d+) rows within (\S+), and more are due\.$/, '$2 内已触发 $1 条，还有更多记录到期。'],
  [/^(\S+) did not fire for (".*?"): /, '$1 未能处理 $2：'],
  ['someone postponed it meanwhile', '其间有人将它延期'],
  [/^not connected yet$/, '尚未连接'],
  [/^not connected: /, '未连接：'],
  [/^not consuming$/, '没有在消费消息'],
  [/^not declared yet$/, '尚未声明'],
  [/^starting$/, '正在启动'],
  [/^the server is read-only$/, '数据库处于只读状态'],
  ['closed by the broker', '连接被 RabbitMQ 关闭'],
  ['RabbitMQ blocks publishers: ', 'RabbitMQ 阻止了发布：'],
  [/RabbitMQ refused the login\..*URL/, 'RabbitMQ 拒绝登录。请检查 URL 中的用户名和密码'],
  [/RabbitMQ refused the vhost\..*on it/, 'RabbitMQ 拒绝了该 vhost。请确认它存在，且用户有权限'],
  [/^consumers: (\d+), replicas: (\d+)$/, '消费者 $1 个，实例 $2 个'],
  [
    /^They were stored before "broker: off".*/,
    '它们产生于“broker: off”之前，只有启用 RabbitMQ 的实例才能发送。',
  ],
  [/ with version (?=\w{8})/g, ' 的版本是 '],
  [/ without the rule/g, ' 没有该规则'],

  // What was wrong with a form.
  [/ has no unit, so it is ambiguous\..*/, ' 缺少单位。请加上 ms、s、m、h 或 d，例如 30s 或 30m。'],
  [/ (is not a duration|has an unknown unit)\..*/, ' 不是有效的时长。请写数字和单位，例如 30m 或 1h30m。'],
];

export function reasonInChinese(reason: string): string {
  return PHRASES.reduce((text, [english, chinese]) => text.replace(english, chinese), reason);
}
