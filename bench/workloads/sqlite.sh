#!/bin/sh
# Builds sqlite's speed test in DIR with gcc and with clang, from Debian's source package. Takes
# about three minutes.
set -eu
"$(dirname "$0")/../../tools/fetch_sqlite.sh" "${1:?usage: sqlite.sh DIR}"
cd "$1/source"
for compiler in gcc clang; do
    $compiler -O2 -g -I. sqlite3.c test/speedtest1.c -o "../speedtest-$compiler" -lm
done
