#!/bin/sh
# Usage: fetch_kernel.sh guest|vmlinux FOLDER
# Unpacks Debian's cloud kernel under FOLDER, and installs nothing. `guest` gives FOLDER/vmlinuz,
# and FOLDER/headers to build modules against. `vmlinux` gives FOLDER/vmlinux, with debug data.
set -eu
mkdir -p "$2"
cd "$2"

newest_release() {
    apt-cache depends linux-image-cloud-amd64 2>/dev/null | sed -n 's/.*Depends: linux-image-//p'
}

# The release is kept, so that a vmlinux fetched later matches the image.
if [ ! -s release ]; then
    # Old lists name a kernel that the archive has since dropped.
    [ "$(id -u)" != 0 ] || apt-get update -qq ||
        echo "Some package lists could not be refreshed; trying anyway." >&2
    [ -n "$(newest_release)" ] || {
        echo "apt knows no linux-image-cloud-amd64. This needs Debian on x86-64, and apt-get update." >&2
        exit 1
    }
    newest_release >release
fi
release=$(cat release)

download() {
    echo "Downloading into $PWD, without installing: $*"
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@"
}

extract() {
    dpkg-deb --fsys-tarfile "$1"_*.deb | tar -xO "$2" >"$3.part"
    rm "$1"_*.deb
    mv "$3.part" "$3"
}

case $1 in
guest)
    headers=linux-headers-$release
    helpers=$(apt-cache depends "$headers" | sed -n 's/.*Depends: \(.*-common\|linux-kbuild-.*\)$/\1/p')
    # shellcheck disable=SC2086 # the list is meant to be split
    download "linux-image-$release" "$headers" $helpers
    for package in "$headers" $helpers; do
        dpkg-deb -x "$package"_*.deb root
        rm "$package"_*.deb
    done
    sed -i "s| /usr/src/| $PWD/root/usr/src/|" "root/usr/src/$headers/Makefile"
    ln -sfn "root/usr/src/$headers" headers
    extract "linux-image-$release" "./boot/vmlinuz-$release" vmlinuz
    ;;
vmlinux)
    download "linux-image-$release-dbg"
    extract "linux-image-$release-dbg" "./usr/lib/debug/boot/vmlinux-$release" vmlinux
    ;;
esac
