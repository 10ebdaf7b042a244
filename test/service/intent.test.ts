import { useEnvironment } from '../support';

const env = useEnvironment();

test('serve and doctor warn of an empty "rules", and of an event that nothing raises', async () => {
  const config = `
rules:
webhooks:
  - name: 仓库
    url: http://127.0.0.1:1/unused
    secret: whsec_${Buffer.alloc(24, 7).toString('base64')}
    events: [order.close, order.paid, order.closed]`;

  const service = await env.serve({ config });
  const doctor = await env.cli(['doctor'], { config });

  for (const output of [service.output().replaceAll('\\"', '"'), doctor.stdout]) {
    expect(output).toMatch(/order-timeout\.yml.*empty.*only the bundled shop runs/s);
    expect(output.match(/No rule raises "[^"]*"/g)).toEqual(['No rule raises "order.close"']);
    expect(output).toContain('Did you mean "order.closed"?');
  }
});
