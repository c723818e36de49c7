#!/bin/sh
# Stands in for git where .git is read-only. `git mv` and `git rm` get a copy of the index, so they change only files.
PATH=${PATH#*:}
case $1 in mv | rm) ;; *) exec git "$@" ;; esac
folder=$(git rev-parse --absolute-git-dir) || exit
[ -w "$folder" ] && exec git "$@"
GIT_INDEX_FILE=/tmp/.index-$(echo "$folder" | cksum | cut -d ' ' -f 1)
export GIT_INDEX_FILE
[ -n "$(find "$GIT_INDEX_FILE" -newer "$folder/index" 2> /dev/null)" ] || cp -p "$folder/index" "$GIT_INDEX_FILE"

# An overlay renames only a folder that it has made itself, and `mv` makes one. Not one that holds a protected file.
remake() {
  shift
  while [ $# -gt 1 ]; do
    path=${1%/}
    shift
    [ -d "$path" ] && [ ! -L "$path" ] || continue
    LC_ALL=C.UTF-8 findmnt -ln -o TARGET | grep -qF "$(realpath "$path")/" && continue
    if mv "$path" "$path.$$"; then
      mv "$path.$$" "$path"
    else
      cp -an "$path.$$/." "$path" && rm -rf "$path.$$"
    fi
  done
}
[ "$1" = mv ] && command -v findmnt > /dev/null && remake "$@"
exec git -c core.splitIndex=false "$@"
