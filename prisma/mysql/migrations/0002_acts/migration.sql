ALTER TABLE `order_timeout_holds` ADD COLUMN `postponed_until` DATETIME(6);

ALTER TABLE `order_timeout_rule_states` ADD COLUMN `allowance` INTEGER;

ALTER TABLE `order_timeout_rule_states` ADD COLUMN `allowance_until` DATETIME(6);

CREATE TABLE `order_timeout_rule_pauses` (
    `rule` VARCHAR(100) NOT NULL,
    `since` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    `paused_by` VARCHAR(30) NOT NULL,
    `reason` MEDIUMTEXT,
    PRIMARY KEY (`rule`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_brake_counts` (
    `id` BIGINT NOT NULL AUTO_INCREMENT,
    `rule` VARCHAR(100) NOT NULL,
    `counted_at` DATETIME(6) NOT NULL,
    `total_before` BIGINT NOT NULL,
    `total_after` BIGINT NOT NULL,
    PRIMARY KEY (`id`),
    INDEX `by_rule_counted_at_id` (`rule`, `counted_at`, `id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_acts` (
    `id` BIGINT NOT NULL AUTO_INCREMENT,
    `acted_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    `kind` VARCHAR(30) NOT NULL,
    `rule` VARCHAR(100),
    `row_id` VARCHAR(640),
    `reason` MEDIUMTEXT,
    `via` VARCHAR(30) NOT NULL,
    `detail` MEDIUMTEXT,
    `idempotency_key` VARCHAR(255),
    `request_digest` VARCHAR(64),
    PRIMARY KEY (`id`),
    INDEX `by_row_id` (`row_id`),
    UNIQUE INDEX `by_idempotency_key` (`idempotency_key`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;
