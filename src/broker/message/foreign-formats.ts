// What clients send when left to their default serializer. Naming it tells the shop which setting to change.

const BINARY: [start: RegExp, format: string][] = [
  [/^aced0005/, 'a serialized Java object (in Spring AMQP, use a JSON message converter)'],
  [/^800[2-5]/, 'a Python pickle (use json.dumps)'],
  [/^1f8b08/, 'compressed with gzip'],
  [/^78(01|9c|da)/, 'compressed with zlib'],
];

const TEXT: [start: RegExp, format: string][] = [
  [/^([aOC]:\d+:["{]|s:\d+:"|[id]:[\d.E+-]+;$)/, "the output of PHP's serialize() (use json_encode)"],
  [/^(\(dp\d+\n|\}q)/, 'a Python pickle (use json.dumps)'],
  [/^(\{'|b['"])/, 'a printed Python value, or JSON with single quotes (use json.dumps)'],
  [/^\[object Object\]$/, 'a JavaScript object turned to text (use JSON.stringify)'],
  [/^rO0AB/, 'a serialized Java object in base64'],
  [/^<[?\w]/, 'XML'],
];

export function nameBinaryFormat(body: Buffer): string | undefined {
  const start = body.toString('hex', 0, 4);
  return BINARY.find(([pattern]) => pattern.test(start))?.[1];
}

export function nameTextFormat(text: string): string | undefined {
  return TEXT.find(([pattern]) => pattern.test(text))?.[1];
}

const JAVA_NUMBER = '000576616c7565787200106a6176612e6c616e672e4e756d62657286ac951d0b94e08b0200007870';
/** All that precedes the value in a serialized `java.lang.Long` and `java.lang.Integer`. */
const JAVA_LONG = Buffer.from(
  `aced00057372000e6a6176612e6c616e672e4c6f6e673b8be490cc8f23df0200014a${JAVA_NUMBER}`,
  'hex',
);
const JAVA_INTEGER = Buffer.from(
  `aced0005737200116a6176612e6c616e672e496e746567657212e2a0a4f781873802000149${JAVA_NUMBER}`,
  'hex',
);

/** What Spring AMQP's default converter makes of a numeric id. It is matched byte for byte, never deserialized. */
export function readJavaNumber(body: Buffer): string | undefined {
  if (body.subarray(0, -8).equals(JAVA_LONG)) return String(body.readBigInt64BE(JAVA_LONG.length));
  if (body.subarray(0, -4).equals(JAVA_INTEGER)) return String(body.readInt32BE(JAVA_INTEGER.length));
  return undefined;
}
