# shellcheck shell=bash
# What ./dev needs from the machine, and how it gets what is missing: system packages through apt, and
# everything else under build/. All chatter goes to standard error.
: "${root:?}" "${build:?}"

# PACKAGE=PROOF, where the proof that it is there is a header, or else a command that exists or a has_ function.
# shellcheck disable=SC2034 # ./dev reads it.
build_needs=(
    gcc=cc libc6-dev=stdio.h cmake=cmake ninja-build=ninja protobuf-c-compiler=protoc-c
    libuv1-dev=uv.h libroaring-dev=roaring/roaring.h uthash-dev=uthash.h libisal-dev=isa-l/crc.h
    libxxhash-dev=xxhash.h libprotobuf-c-dev=protobuf-c/protobuf-c.h liblz4-dev=lz4.h libzstd-dev=zstd.h
    zlib1g-dev=zlib.h libsnappy-dev=snappy-c.h libhttp-parser-dev=http_parser.h libjansson-dev=jansson.h
    libinih-dev=ini.h libutf8proc-dev=utf8proc.h libqpid-proton11-dev=proton/engine.h
)
# shellcheck disable=SC2034
counting_needs=(valgrind=valgrind binutils=readelf git=git)
go_oldest=1.24 # For the Pulsar client.
go_fetched=1.26.8
java_oldest=17

say() {
    echo "dev: $*" >&2
}

fail() {
    say "$@"
    exit 1
}

is_present() {
    case $1 in
    *.h) [[ -f /usr/include/$1 ]] || cc -E -include "$1" -x c /dev/null ;;
    has_*) "$1" ;;
    *) command -v "$1" ;;
    esac &>/dev/null
}

apt_get() {
    local as_root=()
    [[ $EUID -eq 0 ]] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2
}

# A package written FIRST|SECOND is the first where the distribution has it.
install_packages() {
    local package chosen=()
    is_present apt-get || fail "install these, as Debian names them, and try again: ${*//|/ or }"
    [[ $EUID -eq 0 ]] || is_present sudo || fail "as root, run: apt-get install ${*##*|}"
    say "installing ${*//|/ or }"
    apt_get update || say "apt-get update failed; trying the package lists that are here"
    for package in "$@"; do
        if [[ $(apt-cache policy "${package%%|*}") == *Packages* ]]; then
            chosen+=("${package%%|*}")
        else
            chosen+=("${package##*|}")
        fi
    done
    apt_get install -y --no-install-recommends "${chosen[@]}" || fail "could not install: ${chosen[*]}"
    hash -r
}

need() {
    local each missing=()
    for each in "$@"; do
        is_present "${each#*=}" || missing+=("${each%%=*}")
    done
    [[ ${#missing[@]} -eq 0 ]] || install_packages "${missing[@]}"
}

# is_at_least OLDEST VERSION
is_at_least() {
    printf '%s\n' "$1" "$2" | sort --version-sort --check=quiet
}

has_clang_format() {
    clang_format=$(command -v clang-format-14 || command -v clang-format) && [[ -n $clang_format ]]
}

# Versions differ in small ways, so everyone gets the same one where it can be had.
need_clang_format() {
    need 'clang-format-14|clang-format=has_clang_format'
    has_clang_format
}

has_libfuzzer() {
    compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*"
}

has_venv_module() {
    python3 -c 'import ensurepip'
}

has_python_headers() {
    [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
}

need_venv() {
    local venv=$build/venv wanted
    wanted=$(echo "$venv" && cat "$root/requirements-dev.txt")
    if [[ ! -x $venv/bin/python3 || $(cat "$venv/installed" 2>/dev/null) != "$wanted" ]]; then
        # python-qpid-proton has no wheel, so pip compiles it.
        need python3-venv=has_venv_module gcc=cc libc6-dev=stdio.h python3-dev=has_python_headers
        say "installing Python packages in $venv"
        python3 -m venv --clear "$venv"
        "$venv/bin/python3" -m pip install --quiet --no-deps -r "$root/requirements-dev.txt" >&2
        echo "$wanted" >"$venv/installed"
    fi
    PATH=$venv/bin:$PATH
}

# Before Debian 13 it is in the package of the Prometheus server, which would start if it were installed.
need_promtool() {
    local folder=$build/promtool
    PATH=$PATH:$folder/usr/bin
    is_present promtool && return
    is_present apt-get || fail "install Prometheus's promtool, and try again"
    say "unpacking promtool in $folder"
    apt_get update || say "apt-get update failed; trying the package lists that are here"
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; }) >&2 ||
        fail "could not download promtool"
    dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -x -C "$folder" ./usr/bin/promtool
    rm "$folder"/*.deb
}

need_console_tools() {
    local tools=$build/console-tools
    need nodejs=node
    if ! cmp -s "$root/console/package-lock.json" "$tools/installed"; then
        need npm=npm
        say "installing the console's checkers in $tools"
        mkdir -p "$tools"
        cp "$root"/console/package{,-lock}.json "$tools"
        (cd "$tools" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
        cp "$tools/package-lock.json" "$tools/installed"
    fi
    PATH=$tools/node_modules/.bin:$PATH
}

has_jdk() {
    local version
    version=$(javac -version 2>&1 | grep '^javac ') && is_at_least "$java_oldest" "${version#javac }"
}

need_java() {
    need "openjdk-$java_oldest-jdk-headless|default-jdk-headless=has_jdk" maven=mvn
}

has_new_go() {
    local version
    version=$(go env GOVERSION) && is_at_least "go$go_oldest" "$version"
}

# Go's releases are also modules, which any Go can fetch and check against the checksum database.
fetch_go() {
    local module cache=$build/go-download
    module=golang.org/toolchain@v0.0.1-go$go_fetched.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
    say "fetching Go $go_fetched into $build/go"
    rm -rf "$cache" "$build/go"
    mkdir -p "$cache"
    (cd "$cache" && GOMODCACHE=$cache GOFLAGS=-modcacherw go mod download "$module")
    chmod -R +x "$cache/$module/bin" "$cache/$module/pkg/tool"
    mv "$cache/$module" "$build/go"
    rm -rf "$cache"
}

need_go() {
    is_present has_new_go && return
    if [[ ! -x $build/go/bin/go ]]; then
        need golang-go=go
        is_present has_new_go && return
        fetch_go
    fi
    unset GOROOT
    PATH=$build/go/bin:$PATH
}
