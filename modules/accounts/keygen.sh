# shellcheck shell=sh
# Makes the SSH key $1 for the owner $2, replacing one that exists only if $3 is true. $4 is the comment, and further
# arguments go to ssh-keygen. The passphrase comes twice on standard input.
set -e
key=$1 owner=$2 replace=$3 comment=${4:-ansible-generated on $(uname -n)} folder=${1%/*}/
shift 4
if [ "$replace" != true ] && { [ -e "$key" ] || [ -e "$key.pub" ]; }; then exit 0; fi
if [ ! -e "$folder" ]; then
	mkdir -m 700 -- "$folder"
	chown -h -- "$owner" "${folder%/}"
fi
scratch=$(mktemp -d "$folder.goplay-XXXXXXXX")
trap 'rm -rf -- "$scratch"' EXIT
# Without a terminal, ssh-keygen reads its input.
if ! said=$(DISPLAY='' SSH_ASKPASS_REQUIRE=never setsid ssh-keygen -q "$@" -C "$comment" -f "$scratch/key" 2>&1); then
	printf '%s\n' "$said" >&2
	exit 1
fi
chown -h -- "$owner" "$scratch/key" "$scratch/key.pub"
rm -f -- "$key" "$key.pub"
mv -- "$scratch/key" "$key"
mv -- "$scratch/key.pub" "$key.pub"
