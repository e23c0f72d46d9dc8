#!/usr/bin/env bash
# What every script here needs. To be sourced.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
target_dir=${CARGO_TARGET_DIR:-$root/target}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 2
}

have() { type -P -- "$1" >/dev/null; }

require() {
  local program
  for program; do
    have "$program" || die "$program is not on the PATH"
  done
}

is_count() { [[ $1 =~ ^[1-9][0-9]*$ ]]; }

# Prints the comment that heads the running script.
usage() { sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0"; }

bad_call() {
  usage >&2
  exit 2
}

# Prints an absolute path, since cron and cluster jobs have a PATH and a folder of their own.
find_warpsmith() {
  local path
  if [[ -n ${WARPSMITH:-} ]]; then
    path=$(type -P -- "$WARPSMITH") || die "WARPSMITH is not a program: $WARPSMITH"
  else
    path=$(type -P warpsmith || type -P "$target_dir/release/warpsmith") ||
      die "warpsmith was not found: set WARPSMITH, or run 'cargo build --release' in $root"
  fi
  realpath --no-symlinks -- "$path"
}
