#!/bin/sh
# Succeeds if the folder $1, or anything in it, has an ACL. BusyBox's ls does not tell.
{ ls -dnq -- "$1/"; ls -RAnq -- "$1/"; } | grep -q '^[-d][-rwxsStT]\{9\}+'
