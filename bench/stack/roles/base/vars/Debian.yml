__base_packages: [cron, logrotate, less, tzdata]
base_cron_service: cron
