#!/bin/sh
# The answers of package $1, and with $2 = password also the passwords, which debconf-show leaves out.
echo @@answers
debconf-show -- "$1" || exit
[ "$2" = password ] && [ -e /var/cache/debconf/passwords.dat ] || exit 0
echo @@passwords
cat /var/cache/debconf/passwords.dat
