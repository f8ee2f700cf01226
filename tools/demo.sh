#!/bin/sh
# Usage: demo.sh HOTLINE PROGRAM
# Opens the browser on the example, and offers sudo where no value can be watched without it.
set -eu
hotline=$1
program=$2

if [ ! -t 0 ] || [ ! -t 1 ]; then
    echo "There is no terminal here, so this is a text report of three seconds."
    echo "In a terminal, try: $hotline -- $program"
    exec "$hotline" top --stdio --percent-limit 2 -- "$program" 3 1
fi

can_watch() {
    "$hotline" probe --watch 'lookup key' --count 1 -- "$program" 1 2>/dev/null | grep -q 'key = "'
}

# Waits a while for a line, so that the demo also starts when no one answers.
ask() {
    printf '%s' "$2"
    timeout --foreground "$1" head -n 1 >"$answer" || echo
}

answer=$(mktemp)
trap 'rm -f "$answer"' EXIT
sudo=
cat <<TEXT

hotline will profile examples/shop.c, whose hot spot moves every few seconds.

    Press Enter, p, Enter to go from the hottest function to its hottest line,
    and on to the values that flow through that line. ? is help, and q quits.

TEXT
if [ "$(id -u)" != 0 ] && command -v sudo >/dev/null && ! can_watch; then
    echo "On this machine, only root can watch these values."
    ask 15 "Run the demo with sudo? [y/N] "
    if grep -qi '^y' "$answer"; then
        sudo=sudo
    fi
else
    ask 4 "Starting in a moment... "
fi
$sudo "$hotline" -- "$program"
echo "To see it again: ${sudo:+sudo }$hotline -- $program"
