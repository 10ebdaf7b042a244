import { connect } from 'amqplib';
import { gatherWrites } from '../../src/broker/gather-writes';
import { useEnvironment } from '../support';

const env = useEnvironment();

test('messages published in one turn leave together, and arrive whole and in order', async () => {
  const model = await connect(env.amqpUrl);
  const channel = await model.createConfirmChannel();
  await channel.assertQueue('gathered');
  const together = jest.spyOn(model.connection.stream, '_writev');
  gatherWrites(model);
  // The large ones overfill the socket's buffer, so amqplib must be told when it has drained.
  const bodies = ['a', 'b', 'c'.repeat(300_000), 'd', 'e'.repeat(300_000), 'f'];

  for (const body of bodies) channel.sendToQueue('gathered', Buffer.from(body));
  await channel.waitForConfirms();

  expect(together.mock.calls[0][0].length).toBeGreaterThanOrEqual(3);
  for (const body of bodies) expect(String((await channel.get('gathered')).content)).toBe(body);
  await model.close();
});
