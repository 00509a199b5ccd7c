#!/bin/sh
# Describes an init script. Arguments: its name, and what tells whether it runs: status, ps or nothing.
name=$1 ask=$2
[ -f "/etc/init.d/$name" ] || exit 0
levels=
for link in /etc/rc?.d/S??"$name" /etc/init.d/rc?.d/S??"$name"; do
  [ -L "$link" ] || continue
  level=${link%.d/*}
  levels=$levels${level##*/rc}
done
printf 'script=yes\nlevels=%s\n' "$levels"
for tool in update-rc.d chkconfig service; do
  command -v $tool >/dev/null && echo $tool=yes
done
said=
case $ask in
  status) said=$("/etc/init.d/$name" status) ;;
  ps) said=$(ps auxww 2>/dev/null || ps) ;;
esac
printf 'code=%s\n\n%s' $? "$said"
