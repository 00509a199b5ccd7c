# shellcheck shell=sh
# Downloads to the file $1, which lies in a private folder. The input has the URL on one line, and then wget's settings.
IFS= read -r url && cat >"$1.rc" || exit
exec wget --config="$1.rc" --output-document="$1" --input-file=- --server-response --quiet --no-hsts 2>&1 <<END
$url
END
