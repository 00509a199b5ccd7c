# shellcheck shell=sh
# Given a zone, or nothing for the default one, prints the zone's name and then its file. Fails if firewalld may read another.
zone=${1:-$(sed -n 's/^[[:space:]]*DefaultZone[[:space:]]*=//p' /etc/firewalld/firewalld.conf)}
case $zone in '' | *[!A-Za-z0-9_-]*) exit 1 ;; esac
file=
for folder in /usr/lib/firewalld/zones /etc/firewalld/zones; do
  # The files in a folder of the zone's name are combined.
  [ ! -d "$folder/$zone" ] || exit 1
  [ ! -e "$folder/$zone.xml" ] || file=$folder/$zone.xml
done
[ -f "$file" ] && printf '%s\n' "$zone" && cat "$file"
