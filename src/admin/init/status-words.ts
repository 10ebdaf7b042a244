// What shops call the states of an order or a payment, in snake case. In a list, the surest comes first.

export const PAYMENT_STATUS_COLUMN = /^(pay|payment|financial|charge)_(status|state)(_id)?$/;

export const STATUS_COLUMN = [
  /^(order_)?status$/,
  /^(order_)?state$/,
  /^((order|current)_)?(status|state)(_(id|code))?$/,
  /^trade_(status|state)$/,
  PAYMENT_STATUS_COLUMN,
];

export const UNPAID =
  /^(un_?paid|not_?paid|not_?pay|no_?pay|to_(be_paid|pay)|(pending|arranging|a?wait(ing)?(_for|_buyer)?)_?pay(ment)?|payment_(pending|due|required)|balance_due|(等待|待|未)(买家)?(付款|支付))$/;

/** These may as well mean "paid and waiting to be shipped". */
export const PERHAPS_UNPAID = [/^pending$/, /^(new|created|placed|open|unconfirmed)$/];

/** In a column that is only about payment. */
export const NOTHING_PAID = /^(pending|none|not_charged|a?waiting)$/;

export const PAID = /^(paid|payed|payment_(received|confirmed|completed?|settled)|已(付款|支付)|支付成功)$/;

/** An order that is still being filled. */
export const CART = /^(cart|basket|draft|checkout|adding_items|购物车)$/;

/** "Closed" comes last, since to some shops it means "completed". */
export const CLOSED = [
  /^((payment|pay)_)?(expired|time_?out|timed_out)$|^(支付|订单)?已?(超时|过期)(自动)?(关闭|取消)?$/,
  /^(order_)?cancell?(ed)?$|^(订单|交易)?已?取消$|^(系统|自动)取消$/,
  /^(trade_)?closed?$|^(订单|交易)?已?关闭$/,
];

/** States of a payment in which no money has been taken. */
export const NO_MONEY = new RegExp(
  `${UNPAID.source}|^(pending|new|cart|checkout|created|initiated|not_charged|failed|declined|rejected|cancell?ed|expired|void(ed)?|支付失败)$`,
);

/** Ways to pay in which the goods go first, so that an unpaid order is not late. */
export const PAID_AFTER_DELIVERY = /^(cod|cash|invoice|on_account)$|on_?(delivery|pickup)|货到付款|到付/;

/** Ways to pay that take days. */
export const PAID_SLOWLY =
  /^(che(ck|que)|offline|wire|bank)$|transfer|bank_?(wire|deposit)|money_?order|转账|汇款|线下/;
