# shellcheck shell=sh
# Given a zone, or nothing for the default one, and scopes, prints the zone's name and a line of JSON for each scope.
# Exits with 252, as firewall-cmd does, if firewalld is not running, and with 1 if there is no answer for another reason.
name=org.fedoraproject.FirewallD1 top=/org/fedoraproject/FirewallD1 zone=$1
shift

call() { busctl --system --auto-start=no --allow-interactive-authorization=no "$@" || give_up; }

give_up() {
  owned=$(busctl --system call org.freedesktop.DBus /org/freedesktop/DBus org.freedesktop.DBus NameHasOwner s $name)
  [ "$owned" = 'b false' ] && exit 252
  exit 1
}

# ask sets reply to the text that a method returns, which busctl prints as: s "text"
ask() {
  reply=$(call -- call $name "$@") || exit
  reply=${reply#*\"}
  reply=${reply%\"}
}

if [ -z "$zone" ]; then
  ask $top $name getDefaultZone
  zone=$reply
fi
printf '%s\n' "$zone"
for scope; do
  if [ "$scope" = running ]; then
    call --json=short -- call $name $top $name.zone getZoneSettings2 s "$zone"
  else
    ask $top/config $name.config getZoneByName s "$zone"
    call --json=short -- call $name "$reply" $name.config.zone getSettings2
  fi
done
