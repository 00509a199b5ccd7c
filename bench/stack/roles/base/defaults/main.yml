base_timezone: Etc/UTC
base_environment: {EDITOR: vi, PAGER: less}
base_unwanted: [telnet, rsh-client]
