#!/bin/sh
# Outlives warpsmith, however that ends, to kill its compilers and remove its scratch folder ($1).
# Standard input says "+ GROUP" when a process group starts and "- GROUP" when it is gone.
trap '' HUP INT TERM
groups=' '
while read -r change group; do
  case $change$groups in
    +*) groups="$groups$group " ;;
    *" $group "*) groups="${groups%% "$group" *} ${groups#* "$group" }" ;;
  esac
done
for group in $groups; do
  kill -s KILL -- "-$group"
done
# A script leads a session, in which it may have made other groups. The session is the fourth field after the name.
[ "$groups" = ' ' ] || for process in /proc/[0-9]*; do
  read -r status <"$process/stat" || continue
  session=${status##*) } session=${session#* * * }
  case $groups in *" ${session%% *} "*) kill -s KILL "${process#/proc/}" ;; esac
done
# A compiler that is just dying can still create a file.
rm -rf -- "$1" || { sleep 1 && rm -rf -- "$1"; }
