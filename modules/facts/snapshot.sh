#!/bin/sh
# Prints what the facts are made from, in sections that each start with a line "MARK NAME". It decides nothing,
# and starts as few programs as it can: files, links and paths are noted as it goes, and read together at the end.
# Meanwhile a second process asks most of the programs, and prints their answers on the error output.
#
# Unless "supervised" is set, it runs nothing that could take long or stay behind, and only says that it would have to.
# "known" is the section "sources" of an earlier snapshot. While that is the same, the programs that it covers are not asked.
mark=$1 groups=$2 fact_path=$3 time_limit=$4 python=$5 supervised=$6 known=$7
files='' details='' links='' paths='' python_path='' unchanged='' newline='
'

section() { printf '\n%s %s\n' "$mark" "$1"; }
has() { command -v "$1" >/dev/null; }
# Paths given to these hold no blanks. A file that several groups want is read once.
read_files() { for path; do case "$files " in *" $path "*) ;; *) files="$files $path" ;; esac; done; }
read_below() {
  folder=$1
  shift
  for path; do details="$details $folder/$path"; done
}
read_links() { links="$links $*"; }
look_for() { for path; do [ -e "$path" ] && paths=$paths$path$newline; done; }
# Runs a program if the host has it, and prints its output in a section named after the program.
try() { has "$1" && section "$1" && "$@"; }
wanted() { case " $groups " in *" $1 "*) ;; *) return 1 ;; esac; }
limited() { if has timeout; then timeout -s KILL "$time_limit" "$@"; else "$@"; fi; }

# locate PROGRAM sets found to its path. Unlike "command -v" it needs no subshell.
locate() {
  case $1 in */*) found=$1 && [ -f "$1" ] && [ -x "$1" ]; return ;; esac
  rest=$PATH:
  while [ "$rest" ]; do
    found=${rest%%:*} rest=${rest#*:}
    found=${found:-.}/$1
    [ -f "$found" ] && [ -x "$found" ] && return
  done
  return 1
}

needs_supervision() {
  wanted facter && has facter && return
  wanted ohai && has ohai && return
  wanted local && for script in "$fact_path"/*.fact; do
    [ -e "$script" ] && { [ -x "$script" ] || [ ! -f "$script" ]; } && return
  done
  return 1
}

ask_local() {
  for script in "$fact_path"/*.fact; do
    [ -e "$script" ] || [ -L "$script" ] || continue
    section "local $script"
    if [ ! -e "$script" ]; then
      section "dangling $script"
    elif [ -x "$script" ]; then
      { complaint=$("$script" 2>&1 >&3); } 3>&1 || {
        status=$?
        section "failed $script"
        printf 'rc: %s, err: %s' "$status" "$complaint"
      }
    else
      cat -- "$script"
    fi
  done
}

gather_apparmor() { look_for /sys/kernel/security/apparmor; }
gather_cmdline() { read_files /proc/cmdline; }
gather_dns() { read_files /etc/resolv.conf; }
gather_fibre_channel_wwn() { read_files '/sys/class/fc_host/*/port_name'; }
gather_fips() { read_files /proc/sys/crypto/fips_enabled; }
gather_iscsi() { read_files /etc/iscsi/initiatorname.iscsi; }
gather_loadavg() { read_files /proc/loadavg; }
gather_nvme() { read_files /etc/nvme/hostnqn; }
gather_ssh_pub_keys() { read_files '/etc/ssh/ssh_host_*_key.pub /etc/openssh/ssh_host_*_key.pub'; }

gather_chroot() {
  section chroot
  # shellcheck disable=SC3013 # Every shell has -ef, and POSIX since 2024.
  [ -e /proc/1/root/. ] && ! [ / -ef /proc/1/root/. ] && echo yes
}

gather_selinux() {
  look_for /sys/fs/selinux/enforce
  read_files /sys/fs/selinux/enforce /sys/fs/selinux/policyvers /etc/selinux/config
}

gather_platform() {
  read_files /var/lib/dbus/machine-id /etc/machine-id
  look_for /lib/ld-linux.so.2 /lib64/ld-linux-x86-64.so.2 /lib/ld-linux-armhf.so.3 /lib/ld-linux-aarch64.so.1
}

gather_distribution() {
  read_files /etc/os-release /usr/lib/os-release /etc/lsb-release /etc/debian_version /etc/redhat-release \
    /etc/centos-release /etc/oracle-release /etc/system-release /etc/alpine-release
  read_links /etc/products.d/baseproduct
  look_for /etc/arch-release
}

gather_lsb() {
  read_files /etc/lsb-release /etc/os-release
  has lsb_release || return
  # On Debian and Ubuntu this slow script only repeats os-release.
  [ -r /etc/os-release ] && while read -r line; do
    case $line in ID=debian | ID=ubuntu) section lsb_is_os_release && return ;; esac
  done </etc/os-release
  try lsb_release -a
}

gather_pkg_mgr() {
  look_for /run/ostree-booted /usr/bin/dnf5 /usr/bin/dnf /usr/bin/microdnf /usr/bin/yum /usr/bin/apt-get /usr/bin/zypper \
    /usr/bin/pacman /sbin/apk /usr/bin/emerge /bin/opkg /usr/bin/xbps-install /usr/bin/swupd /usr/sbin/pkg \
    /usr/sbin/pkg_add /usr/pkg/bin/pkgin /opt/local/bin/port /usr/local/bin/brew /opt/homebrew/bin/brew
  read_links /usr/bin/dnf /usr/bin/microdnf
}

gather_service_mgr() {
  read_files /proc/1/comm
  read_links /sbin/init
  look_for /run/systemd/system /etc/init /sbin/openrc /etc/init.d /etc/dinit.d
  for program in systemctl initctl; do has "$program" && paths=$paths$program$newline; done
}

dmi=/sys/devices/virtual/dmi/id

gather_virtual() {
  read_files /proc/1/cgroup /run/systemd/container /proc/xen/capabilities /proc/cpuinfo /proc/modules \
    $dmi/product_name $dmi/product_family $dmi/sys_vendor $dmi/bios_vendor
  look_for /.dockerenv /.dockerinit /proc/vz /proc/lve /proc/bc /proc/xen /dev/kvm
  # The first process's environment may hold secrets, so it stays on the host.
  section container
  read -r line </proc/1/environ
  case $line in
    *container=lxc*) echo lxc ;;
    *container=podman*) echo podman ;;
    *container=?*) echo container ;;
  esac
}

gather_network() {
  for link in /sys/class/net/*; do
    read_below "$link" address mtu operstate type flags speed
    [ -e "$link/device" ] && read_links "$link/device" "$link/device/driver/module"
    [ -d "$link/bridge" ] && read_below "$link/bridge" bridge_id stp_state && look_for "$link"/brif/*
    [ -d "$link/bonding" ] && read_below "$link/bonding" slaves mode miimon lacp_rate primary all_slaves_active
    [ -d "$link/bonding_slave" ] && read_below "$link/bonding_slave" perm_hwaddr
  done
  has ip || return
  # Asking for the route to an address sends nothing to it.
  set -- 'address show' 'route get 8.8.8.8' 'route get 2404:6800:400a:800::1012' 'route show table all type local'
  section ip
  answer=$(exec ip -force -batch - <<END
$1
$2
$3
$4
END
  )
  if [ "$answer" ]; then
    printf '%s\n' "$answer"
  else
    # shellcheck disable=SC2086 # BusyBox's ip takes one request at a time.
    for request in "$1" "$2" "$3" 'route show table local' '-6 route show table local'; do ip $request; done
  fi
}

gather_hardware() {
  read_files /proc/cpuinfo /proc/meminfo /proc/uptime /proc/self/status /proc/self/mountinfo /proc/mounts
  [ -d $dmi ] && read_files $dmi/bios_* $dmi/board_* $dmi/chassis_* $dmi/product_* $dmi/sys_vendor
  for disk in /sys/block/*; do
    read_links "$disk"
    read_below "$disk" size removable queue/rotational queue/scheduler queue/logical_block_size queue/discard_granularity
    [ -d "$disk/device" ] && read_below "$disk" serial device/serial device/vendor device/model device/sas_address device/sas_device_handle
    [ -d "$disk/dm" ] && read_below "$disk" dm/name
    look_for "$disk"/holders/*
    for partition in "$disk/${disk##*/}"*; do
      [ -d "$partition" ] && read_below "$partition" start size && look_for "$partition"/holders/*
    done
  done
  read_links '/dev/disk/by-id/* /dev/disk/by-uuid/* /dev/disk/by-label/* /dev/mapper/*'
  measure_mounts
}

measure_mounts() {
  section sizes
  format='%s %S %b %a %c %d %n'
  mounts=$(grep -E '^(/|\\|[^ ]*:/)' /proc/mounts)
  waiting=''
  set --
  while read -r _ path type _; do
    case $path in *\\*) path=$(printf '%b' "$(printf '%s' "$path" | sed 's/\\/\\0/g')") ;; esac
    case $type in
      '') ;;
      # A server that is gone would hang the whole snapshot.
      nfs* | cifs | smb* | ceph | glusterfs | lustre | fuse*)
        limited stat -f -c "$format" "$path" &
        waiting="$waiting $!"
        ;;
      *) set -- "$@" "$path" ;;
    esac
  done <<END
$mounts
END
  # shellcheck disable=SC2086 # A list of numbers.
  [ "$waiting" ] && wait $waiting
  [ $# = 0 ] || stat -f -c "$format" "$@"
}

find_python() {
  for candidate in ${python:+"$python"} python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 /usr/bin/python3 python3; do
    locate "$candidate" || continue
    # A version manager's shims are slow, and also exist for versions that are not in use.
    case $found in */shims/*) [ "$candidate" = "$python" ] || continue ;; esac
    python_path=$found
    return
  done
}

# Only the system's own Python is sure not to be a script that starts another.
is_system_python() {
  for path in /usr/bin/python3.[0-9] /usr/bin/python3.[0-9][0-9]; do
    # shellcheck disable=SC3013 # Every shell has -ef, and POSIX since 2024.
    [ "$python_path" -ef "$path" ] && return
  done
  return 1
}

# describe_sources prints all that the answers of ask_lasting depend on. Only Linux tells enough.
describe_sources() {
  set --
  [ -d /run/systemd/system ] && locate systemctl && set -- "$found"
  locate lspci && set -- "$@" "$found" /sys/bus/pci/devices/* /usr/share/misc/pci.ids* /usr/share/hwdata/pci.ids* /usr/lib/udev/hwdb.bin /etc/udev/hwdb.bin
  # Without those two slow programs, looking would cost as much as it saves.
  [ $# -gt 0 ] && read -r boot </proc/sys/kernel/random/boot_id && read -r node </proc/sys/kernel/hostname &&
    read -r personality </proc/self/personality && locate uname || return
  set -- "$@" "$found" ${python_path:+"$python_path"}
  sources=$(exec stat -L -c '%d %i %s %z %n' -- "$@")
  [ "$sources" ] || return
  sources="$boot $node $personality $groups $sources"
  section sources
  printf '%s' "$sources"
  [ "$sources" = "$known" ] && unchanged=yes
}

ask_python() {
  section python
  printf '%s\n' "$python_path"
  "$python_path" -V 2>&1 # Answered before Python starts up.
}

ask_lasting() {
  section uname
  uname -snrvm
  wanted systemd && [ -d /run/systemd/system ] && try systemctl --version
  wanted hardware && try lspci -D
}

ask_names() {
  has getent || return
  read -r node </proc/sys/kernel/hostname || node=$(uname -n)
  # shellcheck disable=SC2046 # The first field is the host's address, whose names are wanted.
  set -- $(exec getent ahosts "$node")
  # shellcheck disable=SC2046
  [ "$1" ] || set -- $(exec getent hosts "$node")
  [ "$1" ] && section names && getent hosts "$1"
}

ask_date() {
  now=$(exec date '+%s 0%N %Y %z %Z')
  section date
  echo "$now"
  # shellcheck disable=SC2086 # Split into fields.
  set -- $now
  [ "$5" = UTC ] || for month in 01 07; do date -d "$3-$month-01" '+%z %Z'; done
}

ask_user() {
  section passwd
  if ! has getent; then
    grep "^[^:]*:[^:]*:$(id -u):" /etc/passwd
  else
    getent passwd -- "${LOGNAME:-${USER:-$(id -un)}}" || getent passwd "$(id -u)"
  fi
}

ask_lvm() {
  has vgs && [ "$(id -u)" = 0 ] || return
  set -- --noheadings --nosuffix --units g --separator , -o
  section vgs && limited vgs "$@" vg_name,vg_size,vg_free,lv_count,pv_count
  section lvs && limited lvs "$@" lv_name,lv_size,vg_name
  section pvs && limited pvs "$@" pv_name,pv_size,pv_free,vg_name
}

ask_programs() {
  if wanted platform || wanted python; then find_python; fi
  describe_sources
  if [ "$unchanged" ]; then section unchanged; else ask_lasting; fi
  [ "$python_path" ] && ! { [ "$unchanged" ] && is_system_python; } && ask_python
  wanted platform && ask_names
  wanted caps && try capsh --print
  wanted date_time && ask_date
  wanted user && ask_user
  wanted hardware && ask_lvm
  wanted facter && try facter --json
  wanted ohai && try ohai
  section asked
}

exec </dev/null 4>&2 2>/dev/null
given_path=$PATH
PATH=$PATH:/sbin:/usr/sbin:/usr/local/sbin
if [ -z "$supervised" ] && needs_supervision; then
  section unsupervised
  exit
fi
# The user's own scripts get the environment as it is, and may change what the other facts describe.
full_path=$PATH PATH=$given_path
wanted local && ask_local 4>&-
export LC_ALL=C PATH="$full_path"
ask_programs >&4 4>&- &
asking=$!
exec 4>&-
for group in $groups; do
  case $group in caps | date_time | env | facter | local | ohai | python | systemd | user) ;; *) "gather_$group" ;; esac
done

section paths
printf %s "$paths"
section files
# shellcheck disable=SC2086 # The lists are split and expanded here.
[ "$files$details" ] && grep -asH '' $files $details
section links
# shellcheck disable=SC2086
[ "$links" ] && QUOTING_STYLE=literal ls -ldn $links
wait "$asking"
section end
