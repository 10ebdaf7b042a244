-- MySQL and MariaDB have different names for the collation that compares exactly. Each reads only its own.

CREATE TABLE `order_timeout_timers` (
    `key` VARCHAR(640) NOT NULL,
    `due_at` DATETIME(3) NOT NULL,
    `event` VARCHAR(255) NOT NULL,
    `data` LONGTEXT,
    `fired_at` DATETIME(6),
    PRIMARY KEY (`key`),
    INDEX `by_fired_at_due_at` (`fired_at`, `due_at`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_history` (
    `id` BIGINT NOT NULL AUTO_INCREMENT,
    `event_id` CHAR(36) NOT NULL,
    `rule` VARCHAR(100) NOT NULL,
    `row_id` VARCHAR(640) NOT NULL,
    `source` VARCHAR(30) NOT NULL,
    `due_at` DATETIME(6),
    `fired_at` DATETIME(6) NOT NULL,
    `event` VARCHAR(255),
    `data` LONGTEXT,
    `released` LONGTEXT,
    `unmatched` LONGTEXT,
    `broker_off` BOOLEAN,
    PRIMARY KEY (`id`),
    INDEX `by_row_id` (`row_id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_release_warnings` (
    `history_id` BIGINT NOT NULL,
    `kind` VARCHAR(30) NOT NULL,
    `rule` VARCHAR(100) NOT NULL,
    `fired_at` DATETIME(6) NOT NULL,
    `lines` LONGTEXT NOT NULL,
    PRIMARY KEY (`history_id`, `kind`),
    INDEX `by_rule_kind_fired_at` (`rule`, `kind`, `fired_at`),
    CONSTRAINT `order_timeout_release_warnings_fk` FOREIGN KEY (`history_id`) REFERENCES `order_timeout_history` (`id`) ON DELETE CASCADE
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_outbox` (
    `id` BIGINT NOT NULL AUTO_INCREMENT,
    `event` VARCHAR(255) NOT NULL,
    `history_ids` LONGTEXT NOT NULL,
    `created_at` DATETIME(6) NOT NULL,
    `relay_at` DATETIME(6),
    PRIMARY KEY (`id`),
    INDEX `by_created_at` (`created_at`),
    INDEX `by_relay_at` (`relay_at`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_deliveries` (
    `history_id` BIGINT NOT NULL,
    `webhook` VARCHAR(100) NOT NULL,
    `attempts` INTEGER NOT NULL DEFAULT 0,
    `retry_at` DATETIME(6),
    `reason` MEDIUMTEXT,
    PRIMARY KEY (`history_id`, `webhook`),
    INDEX `by_webhook_retry_at` (`webhook`, `retry_at`),
    INDEX `by_webhook_attempts_retry_at` (`webhook`, `attempts`, `retry_at`),
    CONSTRAINT `order_timeout_deliveries_fk` FOREIGN KEY (`history_id`) REFERENCES `order_timeout_history` (`id`) ON DELETE CASCADE
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_webhook_rests` (
    `webhook` VARCHAR(100) NOT NULL,
    `until` DATETIME(6),
    `reason` MEDIUMTEXT NOT NULL,
    PRIMARY KEY (`webhook`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_calls` (
    `rule` VARCHAR(100) NOT NULL,
    `row_id` VARCHAR(640) NOT NULL,
    `due_value` DECIMAL(30,6) NOT NULL,
    `due_at` DATETIME(6) NOT NULL,
    `source` VARCHAR(30) NOT NULL,
    `data` LONGTEXT,
    `claim` CHAR(36) NOT NULL,
    `claimed_until` DATETIME(6) NOT NULL,
    `watched_until` DATETIME(6) NOT NULL,
    PRIMARY KEY (`rule`, `row_id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_markers` (
    `rule` VARCHAR(100) NOT NULL,
    `row_id` VARCHAR(640) NOT NULL,
    `due_value` DECIMAL(30,6) NOT NULL,
    PRIMARY KEY (`rule`, `row_id`, `due_value`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_holds` (
    `rule` VARCHAR(100) NOT NULL,
    `row_id` VARCHAR(640) NOT NULL,
    `due_value` DECIMAL(30,6) NOT NULL,
    `state` ENUM('failed', 'locked', 'asking', 'unconfirmed', 'confirmed', 'skipped') NOT NULL,
    `reason` MEDIUMTEXT,
    `attempts` INTEGER NOT NULL DEFAULT 0,
    `until` DATETIME(6),
    `source` VARCHAR(30),
    `confirmed_until` DATETIME(6),
    `updated_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    PRIMARY KEY (`rule`, `row_id`),
    INDEX `by_rule_until` (`rule`, `until`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_rule_states` (
    `rule` VARCHAR(100) NOT NULL,
    `admitted` MEDIUMTEXT,
    `pruned_up_to` DECIMAL(30,6),
    `slow_then` MEDIUMTEXT,
    PRIMARY KEY (`rule`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_pause` (
    `id` BOOLEAN NOT NULL DEFAULT true,
    `since` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    PRIMARY KEY (`id`),
    CHECK (`id` = true)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_gate` (
    `id` INTEGER NOT NULL,
    PRIMARY KEY (`id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

INSERT INTO `order_timeout_gate` (`id`) VALUES (1), (2);

CREATE TABLE `order_timeout_parked_messages` (
    `id` BIGINT NOT NULL AUTO_INCREMENT,
    `body` LONGBLOB NOT NULL,
    `properties` LONGTEXT NOT NULL,
    `reason` MEDIUMTEXT NOT NULL,
    `parked_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    PRIMARY KEY (`id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_replicas` (
    `id` CHAR(36) NOT NULL,
    `name` MEDIUMTEXT NOT NULL,
    `vhost` MEDIUMTEXT,
    `rules` LONGTEXT NOT NULL,
    `seen_at` DATETIME(6) NOT NULL,
    PRIMARY KEY (`id`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_late_payments` (
    `history_id` BIGINT NOT NULL,
    `rule` VARCHAR(100) NOT NULL,
    `row_id` VARCHAR(640) NOT NULL,
    `noticed_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    PRIMARY KEY (`history_id`),
    INDEX `by_rule_noticed_at` (`rule`, `noticed_at`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE `order_timeout_late_payment_scans` (
    `rule` VARCHAR(100) NOT NULL,
    `span` VARCHAR(30) NOT NULL,
    `after_id` BIGINT,
    `started_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    `next_at` DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    `error` MEDIUMTEXT,
    `error_at` DATETIME(6),
    PRIMARY KEY (`rule`, `span`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;
