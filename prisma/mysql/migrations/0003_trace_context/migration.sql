ALTER TABLE `order_timeout_calls` ADD COLUMN `trace_context` VARCHAR(600);

ALTER TABLE `order_timeout_history` ADD COLUMN `trace_context` VARCHAR(600);
