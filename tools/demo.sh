#!/bin/sh
# Usage: demo.sh HOTLINE PROGRAM
# Says what to try, and opens the browser on the example.
set -eu
hotline=$1
program=$2

if [ ! -t 0 ] || [ ! -t 1 ]; then
    echo "There is no terminal here, so this is a text report of three seconds."
    echo "In a terminal, try: $hotline -- $program"
    exec "$hotline" top --stdio --percent-limit 2 -- "$program" 3 1
fi

cat <<TEXT

hotline will profile examples/shop.c, whose hot spot moves every few seconds.

  What is in these variables?    Press Enter, p, Enter on the hottest function.
  Which of my lines is it?       O charges libc's time to the shop's own lines.
  Where does it wait?            u shows elapsed time, and 8 shows each thread.
  Which input costs the time?    On lookup, press p, move to key, and press b.
  Why is one call in 250 slow?   On serve_queue, press D; Enter opens a call.

  / finds a function, ? is help, and q goes back or quits.

TEXT
printf 'Starting in a moment; Enter starts now. '
timeout --foreground 12 head -n 1 >/dev/null || echo
"$hotline" -- "$program"
echo "To see it again: $hotline -- $program"
