#!/bin/sh
# Usage: fetch_sqlite.sh FOLDER
# Puts Debian's source of sqlite in FOLDER/source, with sqlite3.c and shell.c made. Needs dpkg-dev
# and tcl, and leaves the system's package lists alone.
set -eu
mkdir -p "$1/lists/partial"
cd "$1"
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' \
    'Created-By: Packages' 'Origin: Debian' | sort -u >sources.list
apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}
apt update
apt source sqlite3
ln -sfn sqlite3-*/ source
cd source
./configure -q
make -s sqlite3.c shell.c
