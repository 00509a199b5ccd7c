#!/bin/sh
# Describes a systemd unit. Arguments: its name, whether its boot setting matters, and systemctl's scope flag.
unit=$1 boot=$2 scope=$3
command -v systemctl >/dev/null || exit 127
shown=$(systemctl "$scope" show -- "$unit")
case $shown in *LoadState=*) ;; *) boot=true ;; esac
if [ "$boot" = true ]; then
  setting=$(systemctl "$scope" is-enabled -l -- "$unit" 2>/dev/null)
  printf 'code=%s\nsetting=%s\n' $? "$setting"
fi
if [ -f "/etc/init.d/$unit" ]; then
  echo script=yes
  for link in /etc/rc?.d/S??"$unit"; do [ -L "$link" ] && echo linked=yes; done
fi
printf '\n%s\n' "$shown"
