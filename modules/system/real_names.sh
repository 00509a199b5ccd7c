# shellcheck shell=sh
# Prints what each argument, a path or a tag such as UUID=, stands for. A zero byte ends each answer, which may be empty.

# Most paths are tidy and lead through no link, which the shell can tell without starting a program.
is_real() {
  case $1/ in *//* | */./* | */../*) return 1 ;; /*) ;; *) return 1 ;; esac
  part=$1
  while [ "$part" ]; do
    [ ! -L "$part" ] || return 1
    part=${part%/*}
  done
}

for name; do
  case $name in /*) ;; *) name=$(findfs "$name") ;; esac
  [ "$name" ] && ! is_real "$name" && name=$(readlink -m -- "$name" || readlink -f -- "$name")
  backing=/sys/block/${name#/dev/}/loop/backing_file
  if [ -f "$backing" ]; then
    name=$(cat "$backing")
  elif [ "${name#/dev/}" != "$name" ] && [ -b "$name" ]; then
    name="device $(stat -c %t:%T -- "$name")"
  fi
  printf '%s\0' "$name"
done 2>/dev/null
