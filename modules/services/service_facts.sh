#!/bin/sh
# Lists a host's services. Each line starts with a word that says which tool it is from.
set -f
have() { command -v "$1" >/dev/null; }
if have rc-status; then
  rc-status --nocolor --servicelist | sed 's/^/openrc /'
  rc-update show | sed 's/^/runlevels /'
elif have chkconfig; then
  chkconfig --list | while read -r name levels; do
    case $levels in *3:on*) boot=enabled ;; *3:off*) boot=disabled ;; *) continue ;; esac
    if service "$name" status </dev/null >/dev/null; then state=running; else state=stopped; fi
    echo "chkconfig $name $state $boot"
  done
elif have service; then
  service --status-all | sed 's/^/sysv /'
fi
if [ -d /run/systemd/system ] && have systemctl; then
  systemctl --no-legend --plain --type service --all list-units | sed 's/^/unit /'
  files=$(systemctl --no-legend --type service --all list-unit-files) || exit
  printf '%s\n' "$files" | sed 's/^/file /'
  # One line for each unit file that is no template, in their order.
  # shellcheck disable=SC2046
  systemctl -- is-active $(printf '%s\n' "$files" | sed '/@\.service/d; s/ .*//') | sed 's/^/active /'
fi
exit 0
