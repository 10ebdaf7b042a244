# Copy .env.example to .env, fill in the three secrets, then: docker compose up --build --wait
name: order-timeout

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env; see .env.example}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 60s

  rabbitmq:
    image: rabbitmq:4.2-management
    restart: unless-stopped
    # The data is filed under the node's name, so a new host name would start an empty broker.
    hostname: rabbitmq
    # As root, an early health check would create an Erlang cookie that the broker cannot read.
    user: rabbitmq
    stop_grace_period: 60s
    networks:
      # The dashboard links to the management UI, and a browser takes this name for loopback.
      default: { aliases: [rabbitmq.localhost] }
    environment:
      RABBITMQ_DEFAULT_USER: order-timeout
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in .env; see .env.example}
    ports:
      - 127.0.0.1:${RABBITMQ_PORT:-5672}:5672
      - 127.0.0.1:${RABBITMQ_MANAGEMENT_PORT:-15672}:${RABBITMQ_MANAGEMENT_PORT:-15672}
    configs:
      - { source: management-port, target: /etc/rabbitmq/conf.d/20-management-port.conf }
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ./rabbitmq/rabbitmq.conf:/etc/rabbitmq/rabbitmq.conf:ro
      - ./rabbitmq/advanced.config:/etc/rabbitmq/advanced.config:ro
      - ./rabbitmq/enabled_plugins:/etc/rabbitmq/enabled_plugins:ro
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, --quiet, check_port_listener, '5672']
      interval: 10s
      timeout: 20s
      start_period: 90s

  order-timeout:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 15s
    depends_on:
      postgres: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }
    environment:
      DATABASE_URL: postgresql://postgres:${POSTGRES_PASSWORD}@postgres:5432/postgres
      AMQP_URL: amqp://order-timeout:${RABBITMQ_PASSWORD}@rabbitmq:5672
      AMQP_MANAGEMENT_URL: http://order-timeout:${RABBITMQ_PASSWORD}@rabbitmq.localhost:${RABBITMQ_MANAGEMENT_PORT:-15672}
      API_TOKEN: ${API_TOKEN:?set it in .env; see .env.example}
      LOG_LEVEL: ${LOG_LEVEL:-info}
    ports:
      - 127.0.0.1:${PORT:-3000}:3000
    # volumes:
    #   - ./order-timeout.yml:/app/order-timeout.yml:ro
    healthcheck:
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:3000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s
      timeout: 10s
      start_period: 60s

configs:
  # The service and a browser use one address for the management UI, so its port is the same inside and out.
  management-port:
    content: |
      management.tcp.port = ${RABBITMQ_MANAGEMENT_PORT:-15672}

volumes:
  postgres:
  rabbitmq:
