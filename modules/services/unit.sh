#!/bin/sh
# Describes a systemd unit. Arguments: its name, its scope, and what matters of its setting at boot: nothing, "any",
# "off" if it is to be disabled, or "likely", which is "any" but allows a guess. A fourth says that units.sh has its properties already.
unit=$1 scope=$2 boot=$3 has_properties=$4

setting_of() { systemctl "--$scope" -- is-enabled "$1" 2>/dev/null; }

# The folders of unit files become the arguments. systemctl cannot be asked for a file in a chroot.
kind=user own=${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user
[ "$scope" = system ] && kind=system
set -- /etc/systemd/$kind /run/systemd/$kind /usr/local/lib/systemd/$kind /usr/lib/systemd/$kind /lib/systemd/$kind
[ "$scope" = user ] && set -- "$own" "$XDG_RUNTIME_DIR/systemd/user" "$HOME/.local/share/systemd/user" "$@"

# Sets file to the file of the unit $1, or of its template. The folders follow.
locate() {
  wanted=$1
  shift
  for name in "$wanted" "${wanted%%@*}@.${wanted##*.}"; do
    for folder; do
      file=$folder/$name
      [ -e "$file" ] && return
    done
  done
  file=
  return 1
}

# Prints what the unit $1 and its drop-ins assign to the keys that match $2. The folders follow.
assigned() {
  wanted=$1 keys=$2
  shift 2
  locate "$wanted" "$@" || return
  { cat "$file"; for folder; do echo; cat "$folder/${file##*/}.d/"*.conf; done; } 2>/dev/null |
    sed -nE "s/^[[:space:]]*($keys)[[:space:]]*=[[:space:]]*//p"
}
makes_links() {
  wanted=$1
  shift
  [ "$(assigned "$wanted" 'WantedBy|RequiredBy|UpheldBy|Alias' "$@")" ]
}

# Succeeds if the unit has a plain file, and a link that enables it. The folders are the arguments.
looks_enabled() {
  case $scope:$full in system:*@* | system:*/*) return 1 ;; system:*) ;; *) return 1 ;; esac
  [ -d /run/systemd/system ] && locate "$full" "$@" && [ ! -L "$file" ] && [ -s "$file" ] || return 1
  for link in /etc/systemd/system/*.wants/"$full"; do
    # shellcheck disable=SC3013 # every shell has it
    [ -L "$link" ] && [ "$link" -ef "$file" ] && return
  done
  return 1
}

case $unit in
  *.service | *.socket | *.target | *.timer | *.path | *.mount | *.automount | *.swap | *.slice | *.scope | *.device) full=$unit ;;
  *) full=$unit.service ;;
esac
real=$unit shown='' code=''
if [ "$boot" = likely ] && looks_enabled "$@"; then
  code=0 setting=enabled
  echo "guessed=$full"
  [ "$has_properties" ] || shown=$(systemctl "--$scope" -- show "$unit")
elif [ "$boot" ] && [ -z "$has_properties" ]; then
  # The pipeline only lets the two questions run side by side.
  shown=$(systemctl "--$scope" -- show "$unit" | { setting=$(setting_of "$unit" </dev/null); printf '%s:%s:' $? "$setting"; exec cat; })
  code=${shown%%:*} shown=${shown#*:}
  setting=${shown%%:*} shown=${shown#*:}
elif [ -z "$has_properties" ]; then
  shown=$(systemctl "--$scope" -- show "$unit")
  case $shown in *LoadState=*) ;; *) boot=${boot:-any} ;; esac
fi

if [ "$boot" ]; then
  if [ -z "$code" ]; then
    setting=$(setting_of "$unit")
    code=$?
  fi
  case $setting in
    alias | masked*)
      locate "$full" "$@" && target=$(readlink -f "$file") && target=${target##*/}
      case $target in *@.*) instance=${full#*@} && target=${target%%@*}@$instance ;; esac
      if [ "$target" != "$full" ] && locate "$target" "$@"; then real=$target; fi
      ;;
    '' | not-found)
      # Disabling a unit removes its alias, which the next run still has to understand.
      if [ "$boot" = off ] && [ ! -f "/etc/init.d/$unit" ]; then
        target=$(for folder; do grep -lsF -- "$full" "$folder"/*."${full##*.}"; done | sed 's,.*/,,' | sort -u |
          while read -r name; do assigned "$name" Alias "$@" | tr -s ' \t' '\n' | grep -qxF -- "$full" && echo "$name"; done)
        if [ "$target" ] && [ "$(setting_of "$target")" = disabled ]; then
          real=$target shown=$(systemctl "--$scope" -- show "$target")
        fi
      fi
      ;;
  esac
  if [ "$real" != "$unit" ]; then
    full=$real setting=$(setting_of "$real")
    code=$?
  fi
  printf 'code=%s\nsetting=%s\n' "$code" "$setting"

  if [ "$boot" = off ]; then
    runtime=/run/systemd/$kind
    [ "$scope" = user ] && runtime=$XDG_RUNTIME_DIR/systemd/user
    for link in "$runtime"/*/"$full"; do [ -L "$link" ] && echo runtime_link=yes; done
  fi
  case $setting in
    masked*)
      for folder; do
        [ -e "$folder/$full" ] || continue
        [ -s "$folder/$full" ] && break
        case $scope:$folder in
          system:/etc/* | global:/etc/* | "user:$own") echo lasting_mask=yes ;;
          system:/run/* | global:/run/* | "user:$XDG_RUNTIME_DIR"/*) echo runtime_mask=yes ;;
          *) echo "foreign_mask=$folder/$full" && break ;;
        esac
      done
      ;;
    enabled)
      if [ "$scope:$boot" = user:off ]; then
        for link in /etc/systemd/user/*/"$full"; do [ -L "$link" ] && echo "global_link=$link"; done
      fi
      ;;
    indirect | enabled-runtime | linked*)
      makes_links "$full" "$@" && echo makes_links=yes
      seen=" $full " next=$(assigned "$full" Also "$@") partners=
      while [ "$next" ]; do
        names=$next next=
        for partner in $names; do
          case $partner in *%[iI]*) instance=${full#*@} && partner=${partner%%\%*}${instance%.*}${partner#*%?} ;; esac
          case $seen in *" $partner "*) continue ;; esac
          seen="$seen$partner " next="$next $(assigned "$partner" Also "$@")"
          makes_links "$partner" "$@" && partners="$partners $(setting_of "$partner")"
        done
      done
      echo "partners=$partners"
      ;;
  esac
fi
printf 'name=%s\n' "$real"
if [ -f "/etc/init.d/$unit" ]; then
  echo script=yes
  for link in /etc/rc?.d/S??"$unit"; do [ -L "$link" ] && echo linked=yes; done
fi
printf '\n%s\n' "$shown"
