#!/bin/sh
# Describes systemd units. Arguments: their scope, and then BOOT:NAME for each. The function describe, which is unit.sh,
# comes before this. A NUL ends each argument's echo and each description, and the properties of several units come last.
scope=$1
shift
command -v systemctl >/dev/null || exit 127

show_all() {
  for wanted; do
    shift
    set -- "$@" "${wanted#*:}"
  done
  systemctl "--$scope" -- show "$@"
}

all=
if [ $# -gt 1 ]; then
  all=$(show_all "$@") || exit
  case $all in *LoadState=*) ;; *) exit 1 ;; esac
fi
for wanted; do
  printf '%s\0' "$wanted"
  (describe "${wanted#*:}" "$scope" "${wanted%%:*}" "${all:+shown}")
  printf '\0'
done
printf '%s' "$all"
