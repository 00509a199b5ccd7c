#!/bin/sh
# Prints the name of the service manager, as far as the service module tells them apart.
first=
[ -r /proc/1/comm ] && read -r first </proc/1/comm
if [ "$first" = systemd ] || [ -d /run/systemd/system ]; then
  echo systemd
elif [ -e /sbin/openrc ]; then
  echo openrc
else
  case $first in
    '' | init | *sh)
      case $(readlink /sbin/init) in
        */systemd) echo systemd ;;
        *) echo sysvinit ;;
      esac
      ;;
    *) echo service ;;
  esac
fi
