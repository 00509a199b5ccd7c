# shellcheck shell=sh
# Prints the end of the journal of the unit $1. $2 is "unit" or "user-unit".

# The unit's last words may not have been stored yet.
journalctl --sync 2>/dev/null
journalctl --quiet --no-pager --output=cat --lines=100 "--$2=$1"
