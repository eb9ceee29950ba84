#!/usr/bin/env bash
# package.sh BUILD OUTPUT: makes a .deb in the folder OUTPUT from the finished build in BUILD, and prints its path.
set -euo pipefail
umask 022

parts=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../packaging/debian
build=$(readlink -f "$1")
output=$(readlink -f "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree=$scratch/debian/winnow # dpkg-shlibdeps looks for a source package around it.

version=$("$build/winnow" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-Winnow} <${DEBEMAIL:-root@localhost}>"

DESTDIR=$tree cmake --install "$build" --prefix /usr --strip >/dev/null
cd "$tree"

# Where Debian's ways differ from those of `cmake --install`.
gzip -9n usr/share/man/man1/winnow.1
mv usr/share/zsh/{site-functions,vendor-completions}
rm usr/share/doc/winnow/LICENSE
install -m 644 "$parts/copyright" usr/share/doc/winnow
install -D -m 644 "$parts/winnow.service" lib/systemd/system/winnow.service
install -d etc/winnow DEBIAN
sed 's|^;dir = .*|dir = /var/lib/winnow|' usr/share/doc/winnow/winnow.ini >etc/winnow/winnow.ini

install "$parts"/{postinst,prerm,postrm} DEBIAN
echo /etc/winnow/winnow.ini >DEBIAN/conffiles
echo 'activate-noawait ldconfig' >DEBIAN/triggers
echo "libwinnow 0 winnow (>= $version)" >DEBIAN/shlibs
find usr lib -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums

echo 'Source: winnow' >../control
mapfile -t binaries < <(find "$tree/usr/bin" "$tree/usr/lib" -type f \( -name winnow -o -name '*.so*' \))
libraries=$(cd "$scratch" && dpkg-shlibdeps --warnings=0 -O "${binaries[@]}")

control=$(<"$parts/control")
control=${control/@VERSION@/$version}
control=${control/@ARCHITECTURE@/$architecture}
control=${control/@MAINTAINER@/"$maintainer"}
control=${control/@SIZE@/$(du -sk --apparent-size --exclude=DEBIAN . | cut -f 1)}
echo "${control/@LIBRARIES@/${libraries#shlibs:Depends=}}" >DEBIAN/control

package=$output/winnow_${version}_$architecture.deb
dpkg-deb --root-owner-group --build . "$package" >/dev/null
echo "$package"
