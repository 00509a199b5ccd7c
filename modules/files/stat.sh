#!/bin/sh
# Usage: PATH MIME FLAGS CONTEXT, the last three true or false.
# Prints the three answers with a zero byte between them. A tool that is missing or fails gives an empty one.
"$2" && file --brief --mime-type --mime-encoding "$1"
printf '\0'
"$3" && lsattr -vd "$1"
printf '\0'
"$4" && stat -c %C "$1"
exit 0
