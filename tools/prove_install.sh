#!/bin/sh
# Usage: prove_install.sh ROOT [test]
# Follows the README as an ordinary user, in a minimal Debian 12 that has only git, make and sudo
# added: clones this repository's HEAD, runs the demo in a terminal, and then tries `make install`
# and the package with the clone gone. With `test` it also runs `make test` there.
# ROOT is made with debootstrap, unless it holds an unused one. MIRROR chooses the mirror, and
# CFLAGS is passed on. This needs root.
set -eu
root=$(realpath -m "$1")
checkout=$(realpath "$(dirname "$0")/..")
screen=$root/tmp/screen

if [ -z "${HAS_OWN_MOUNTS:-}" ]; then
    [ -d "$root" ] ||
        debootstrap --variant=minbase --include=git,make,sudo bookworm "$root" ${MIRROR:+"$MIRROR"}
    HAS_OWN_MOUNTS=1 exec unshare --mount --propagation private "$0" "$@"
fi
mount --bind "$root" "$root" # some tests make namespaces of their own, which need a mount at /
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount -t devpts -o newinstance,ptmxmode=0666 devpts "$root/dev/pts"
mount --bind "$root/dev/pts/ptmx" "$root/dev/ptmx"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # packages start no services
chmod +x "$root/usr/sbin/policy-rc.d"

chroot "$root" useradd --create-home user
echo 'user ALL=NOPASSWD: ALL' >"$root/etc/sudoers.d/user"

inside() {
    echo "== $1" >&2
    chroot --userspec=user:user "$root" env -i HOME=/home/user LANG=C.UTF-8 TERM=xterm \
        PATH=/usr/local/bin:/usr/bin ${CFLAGS:+"CFLAGS=$CFLAGS"} sh -ec "cd; $1"
}

# Types $2 once the terminal has shown $1. `script` ends its file with "Script done".
after() {
    until grep -aqs -e "$1" -e '^Script done' "$screen"; do sleep 0.2; done
    printf '%b' "$2"
}

git clone -q --bare --no-local "$checkout" "$root/srv/hotline.git"
chroot "$root" chown -R user /srv/hotline.git
inside 'git clone -q file:///srv/hotline.git'
inside 'make -C hotline' 2>&1 | grep 'apt-get install .*libdw-dev'

{
    after 'Starting in a moment' '\n'
    after 'bucket' '\r'
    after 'key\[i\]' 'p'
    after 'Enter.*watch' '\r'
    after '"apples' '\003'
    after 'To see it again' ''
} | inside "cd hotline; script -qefc 'stty rows 40 cols 120; make demo' /tmp/screen" >/dev/null
grep -aq '"apples' "$screen"

profile_with() {
    inside "$1 record -- /tmp/shop 1 && $1 report --stdio" | grep -m 1 bucket
}

inside 'cd hotline; make deb; sudo make install; cp build/hotline_*.deb build/shop /tmp'
inside 'mv hotline away'
profile_with /usr/local/bin/hotline
inside 'sudo apt-get install -y -qq --no-install-recommends /tmp/hotline_*.deb >/dev/null'
profile_with /usr/bin/hotline
inside 'mv away hotline'

[ "${2:-}" != test ] || inside 'cd hotline; make test'
echo "The README's commands work in a fresh Debian 12."
