const { createApp } = require('./app');

// The first start migrates, and any start waits for the database.
const app = createApp({ logger: true, pluginTimeout: 0 });
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => app.close());
app.listen({ port: Number(process.env.PORT ?? 3000) });
