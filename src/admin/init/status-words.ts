// What shops call the states of an order or a payment, in snake case. In a list, the surest comes first.

export const STATUS_COLUMN = [
  /^(order_)?status$/,
  /^(order_)?state$/,
  /^(trade|pay|payment)_(status|state)$/,
];

export const UNPAID =
  /^(un_?paid|not_?paid|not_?pay|no_?pay|to_(be_paid|pay)|(pending|a?waiting(_for)?|wait(_buyer)?)_pay(ment)?|payment_pending|[待未](付款|支付))$/;

/** These may as well mean "paid and waiting to be shipped". */
export const PERHAPS_UNPAID = [/^pending$/, /^(new|created|placed|open)$/];

export const PAID = /^(paid|payed|payment_(received|confirmed|completed?)|已(付款|支付))$/;

/** "Closed" comes last, since to some shops it means "completed". */
export const CLOSED = [
  /^((payment|pay)_)?(expired|time_?out|timed_out)$|^已?(超时|过期)$/,
  /^cancell?(ed)?$|^已?取消$/,
  /^(trade_)?closed?$|^(已|交易)?关闭$/,
];

/** States of a payment in which no money has been taken. */
export const NO_MONEY = new RegExp(
  `${UNPAID.source}|^(pending|new|created|initiated|failed|declined|rejected|cancell?ed|expired|voided)$`,
);

/** Ways to pay that take longer than any checkout timeout. */
export const PAID_LATER = /^(cod|cash|invoice|che(ck|que)|offline)$|on_delivery|transfer|货到付款/;
