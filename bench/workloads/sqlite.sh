#!/bin/sh
# Builds sqlite's speed test in DIR with gcc and with clang, from Debian's source package. Takes
# about three minutes. Needs dpkg-dev and tcl, and leaves the system's package lists alone.
set -eu
mkdir -p "${1:?usage: sqlite.sh DIR}"
cd "$1"
mkdir -p lists/partial
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' \
    'Created-By: Packages' | sort -u > sources.list
apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}
apt update
apt source sqlite3
cd sqlite3-*/
./configure -q
make -s sqlite3.c
for compiler in gcc clang; do
    $compiler -O2 -g -I. sqlite3.c test/speedtest1.c -o "../speedtest-$compiler" -lm
done
