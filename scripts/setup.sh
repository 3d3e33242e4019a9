# shellcheck shell=bash
# Set-up that the scripts share. Source it. Progress goes to standard error.

project_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/freshberg

# Debian's names for what it takes to build and run the server, PostgreSQL aside.
# shellcheck disable=SC2034 # The scripts that source this file use it.
server_packages=(
    gcc libc6-dev cmake ninja-build pkg-config ca-certificates tzdata uthash-dev
    libmicrohttpd-dev libjansson-dev libpq-dev libcurl4-openssl-dev libssl-dev
    zlib1g-dev libzstd-dev libsnappy-dev libbz2-dev libexpat1-dev libpcre2-dev libjose-dev
    libgnutls28-dev libyaml-dev
)

# What two suites need besides. They are here so that `scripts/test install` can get them early.
# shellcheck disable=SC2034
fuzz_packages=(check clang libclang-rt-dev llvm)
# shellcheck disable=SC2034
packaging_test_packages=(dpkg-dev file git man-db postgresql bash-completion fish zsh)

say() {
    printf '==> %s\n' "$*" >&2
}

fail() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

has_program() {
    command -v "$1" >/dev/null
}

has_postgres() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || has_program initdb
}

# Runs as root. Debian's postgresql package makes and starts a system-wide cluster unless it is told
# not to; Freshberg brings its own. The setting lasts only for this installation.
apt_install() {
    local setting=/etc/postgresql-common/createcluster.d/freshberg.conf
    # Of apt's own locks, most fail the second comer where this one makes it wait.
    exec 9</var/lib/apt
    flock 9
    if [[ " $* " == *" postgresql "* ]]; then
        mkdir -p "${setting%/*}"
        echo 'create_main_cluster = false' >"$setting"
        # shellcheck disable=SC2064 # The variable is gone by the time the trap runs.
        trap "rm -f $setting" EXIT
    fi
    # One broken third-party source fails the update, and need not fail the installation.
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# need_packages NAME...: installs the Debian packages that are missing. Elsewhere it lists them.
need_packages() {
    if ! has_program apt-get || ! has_program dpkg-query; then
        say "Not a Debian system. If a step fails, install your system's equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        if [[ $package == postgresql ]] && has_postgres; then
            continue
        fi
        if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    local by_hand="as root, run: apt-get install ${missing[*]}"
    if ((EUID != 0)); then
        has_program sudo || fail "packages are missing and there is no sudo; $by_hand"
        as_root=(sudo)
    fi
    say "Installing Debian packages${as_root:+ with sudo}: ${missing[*]}"
    "${as_root[@]}" bash -c "$(declare -f apt_install); apt_install \"\$@\"" - "${missing[@]}" >&2 ||
        fail "could not install the packages; $by_hand"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# build FOLDER [CMAKE FLAG]...: configures and builds in that folder of the project.
build() {
    local folder=$project_dir/$1 generator=()
    shift
    if [[ ! -f $folder/CMakeCache.txt ]] && has_program ninja; then
        generator=(-G Ninja)
    fi
    say "Building in $folder"
    quietly cmake -S "$project_dir" -B "$folder" "${generator[@]}" "$@" ||
        fail "could not configure the build"
    quietly cmake --build "$folder" --parallel "$(nproc)" || fail "the build failed"
}

# with_cache_lock COMMAND...: one run of that command at a time, since checkouts share the cache.
with_cache_lock() {
    mkdir -p "$cache_dir"
    (
        flock 9
        "$@"
    ) 9>"$cache_dir/$1.lock"
}

# Debian's Python is built with profile-guided optimization, and most that come before it on PATH
# are not.
best_python() {
    if has_program apt-get &&
        /usr/bin/python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo /usr/bin/python3
    else
        echo python3
    fi
}

# install_python_packages VENV REQUIREMENTS
install_python_packages() {
    local venv=$1 wanted=$2
    if cmp -s "$wanted" "$venv/requirements.txt" && [[ -x $venv/bin/python ]]; then
        return
    fi
    say "Installing Python packages in $venv"
    [[ -x $venv/bin/python && -x $venv/bin/pip ]] || "$(best_python)" -m venv --clear "$venv" || return
    "$venv/bin/pip" install --quiet --requirement "$wanted" >&2 &&
        cp "$wanted" "$venv/requirements.txt"
}

install_python_tools() {
    install_python_packages "$cache_dir/venv" "$project_dir/tests/requirements.txt"
}

# Puts pytest, ruff and the rest of tests/requirements.txt on PATH.
need_python_tools() {
    need_packages python3 python3-venv
    with_cache_lock install_python_tools || fail "could not install the Python packages"
    PATH=$cache_dir/venv/bin:$PATH
}

install_node_tools() {
    local folder=$cache_dir/node wanted=$project_dir/tests/dashboard/lint
    if cmp -s "$wanted/package-lock.json" "$folder/installed.json"; then
        return
    fi
    say "Installing npm packages in $folder"
    mkdir -p "$folder" && rm -f "$folder/installed.json" &&
        cp "$wanted"/package{,-lock}.json "$folder" &&
        quietly npm ci --prefix "$folder" --include dev --ignore-scripts --no-audit --no-fund &&
        cp "$wanted/package-lock.json" "$folder/installed.json"
}

# Puts ESLint, Prettier and tsc on PATH. They check the dashboard; nothing is built with them.
need_node_tools() {
    has_program npm || need_packages npm
    with_cache_lock install_node_tools || fail "could not install the npm packages"
    export NODE_PATH=$cache_dir/node/node_modules
    PATH=$NODE_PATH/.bin:$PATH
}

install_conda_packages() {
    local prefix=$1
    shift
    if [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$*" ]]; then
        return
    fi
    if ! has_program micromamba; then
        say "Cannot install $* without micromamba; see \"Optional tools\" in docs/reference/testing.md"
        return 1
    fi
    say "Installing $* from conda-forge in $prefix"
    local action=create
    if [[ -d $prefix/conda-meta ]]; then
        action=install
    else
        rm -rf "$prefix"
    fi
    quietly micromamba "$action" --yes --prefix "$prefix" --root-prefix "$cache_dir/micromamba" \
        --override-channels --channel conda-forge "$@" && echo "$*" >"$prefix/.installed"
}

# conda_install NAME PACKAGE...: installs conda-forge packages in the cache's folder NAME, once, and
# prints that folder. Fails, saying why, if it cannot.
conda_install() {
    local prefix=$cache_dir/${1:?}
    shift
    with_cache_lock install_conda_packages "$prefix" "$@" && echo "$prefix"
}

# Exports FRESHBERG_TEST_MINIO if there is a MinIO to be had.
find_minio() {
    local prefix
    if [[ -n ${FRESHBERG_TEST_MINIO:-} ]]; then
        return
    elif prefix=$(conda_install minio minio-server); then
        export FRESHBERG_TEST_MINIO=$prefix/bin/minio
    else
        say "No MinIO: the S3 tests will be skipped. FRESHBERG_TEST_MINIO can name its binary."
    fi
}

install_emulators() {
    local prefix=$1 azurite=azurite@3.37.0 fake_gcs=github.com/fsouza/fake-gcs-server@v1.56.1
    [[ ! -f $prefix/.emulators || $(<"$prefix/.emulators") != "$azurite $fake_gcs" ]] || return 0
    say "Installing $azurite and $fake_gcs in $prefix"
    PATH=$prefix/bin:$PATH quietly npm install --global --prefix "$prefix" --ignore-scripts \
        --no-audit --no-fund "$azurite" &&
        GOBIN=$prefix/bin quietly go install "$fake_gcs" &&
        echo "$azurite $fake_gcs" >"$prefix/.emulators"
}

# Exports FRESHBERG_TEST_AZURITE and FRESHBERG_TEST_FAKE_GCS.
need_emulators() {
    local prefix
    has_program go || fail "Google's emulator needs a recent Go on PATH"
    if ! prefix=$(conda_install emulators nodejs=22) || ! with_cache_lock install_emulators "$prefix"; then
        fail "could not install the emulators of Azure and Google"
    fi
    export FRESHBERG_TEST_AZURITE=$prefix/bin/azurite-blob
    export FRESHBERG_TEST_FAKE_GCS=$prefix/bin/fake-gcs-server
}

# unpack_package NAME FILE: for a Debian package whose server would start if it were installed.
unpack_package() (
    local folder=$cache_dir/$1
    [[ ! -x $folder/$2 ]] || return 0
    has_program apt-get && mkdir -p "$folder" && cd "$folder" || return
    say "Unpacking Debian's $1 package in $folder"
    quietly apt-get download "$1" && dpkg-deb --extract "$1"_*.deb . && rm ./*.deb
)

# Exports FRESHBERG_TEST_PGBOUNCER if there is a PgBouncer to be had.
find_pgbouncer() {
    if [[ -n ${FRESHBERG_TEST_PGBOUNCER:-} ]]; then
        return
    elif has_program pgbouncer; then
        FRESHBERG_TEST_PGBOUNCER=$(command -v pgbouncer)
    elif need_packages libc-ares2 libevent-2.1-7 &&
        with_cache_lock unpack_package pgbouncer usr/sbin/pgbouncer; then
        FRESHBERG_TEST_PGBOUNCER=$cache_dir/pgbouncer/usr/sbin/pgbouncer
    else
        say "No PgBouncer: its tests will be skipped. FRESHBERG_TEST_PGBOUNCER can name it."
    fi
    export FRESHBERG_TEST_PGBOUNCER
}

# Exports FRESHBERG_TEST_PROMTOOL if there is a promtool to be had.
find_promtool() {
    if [[ -n ${FRESHBERG_TEST_PROMTOOL:-} ]]; then
        return
    elif has_program promtool; then
        export FRESHBERG_TEST_PROMTOOL=promtool
    elif with_cache_lock unpack_package prometheus usr/bin/promtool; then
        export FRESHBERG_TEST_PROMTOOL=$cache_dir/prometheus/usr/bin/promtool
    else
        say "No promtool: its checks will be skipped. FRESHBERG_TEST_PROMTOOL can name it."
    fi
}

# Debian's Alertmanager does not start unless its two templates are where the package puts them.
install_alertmanager_templates() {
    local folder=/usr/share/prometheus/alertmanager as_root=()
    [[ ! -f $folder/default.tmpl ]] || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "Copying Alertmanager's templates to $folder${as_root:+ with sudo}"
    "${as_root[@]}" install -D -m 644 -t "$folder" "$1$folder"/*.tmpl
}

# Exports FRESHBERG_TEST_ALERTMANAGER if there is an Alertmanager to be had.
find_alertmanager() {
    local name=prometheus-alertmanager
    if [[ -n ${FRESHBERG_TEST_ALERTMANAGER:-} ]]; then
        return
    elif has_program "$name"; then
        FRESHBERG_TEST_ALERTMANAGER=$(command -v "$name")
    elif with_cache_lock unpack_package "$name" "usr/bin/$name" &&
        with_cache_lock install_alertmanager_templates "$cache_dir/$name"; then
        FRESHBERG_TEST_ALERTMANAGER=$cache_dir/$name/usr/bin/$name
    else
        say "No Alertmanager: its tests will be skipped. FRESHBERG_TEST_ALERTMANAGER can name it."
    fi
    export FRESHBERG_TEST_ALERTMANAGER
}

# Tests kill processes and never the machine, so waiting for a disk to sync would prove nothing.
# A container's /dev/shm is often too small, or may hold no programs.
keep_temporary_files_in_memory() {
    local least_bytes=$((4 << 30)) free_bytes options
    if [[ -z ${TMPDIR:-} && -w /dev/shm ]] &&
        read -r free_bytes options < <(findmnt --bytes --noheadings -o AVAIL,OPTIONS /dev/shm) &&
        [[ $options != *noexec* ]] && ((free_bytes >= least_bytes)); then
        export TMPDIR=/dev/shm
    fi
}

# pytest_in_parallel ARGUMENT...: a test spends about half of its time waiting, so each core gets two
# workers. Each starts on its own stretch of files, so that few of them set up any one file's servers.
pytest_in_parallel() {
    local workers=$((${FRESHBERG_TEST_WORKERS_PER_CORE:-2} * $(nproc)))
    keep_temporary_files_in_memory
    pytest --quiet --numprocesses $((workers < 6 ? workers : 6)) --dist worksteal "$@"
}

install_reference() {
    local sources=$project_dir/tests/bench/reference wanted
    wanted=$(cat "$sources"/* | sha256sum)
    mkdir -p "$reference_dir"
    cd "$reference_dir" || return
    [[ ! -f installed || $(<installed) != "$wanted" ]] || return 0
    say "Installing Apache's reference server in $PWD"
    quietly mvn --batch-mode --quiet --file "$sources/pom.xml" -Dmaven.repo.local="$PWD/repository" \
        -Dmdep.outputFile="$PWD/classpath" dependency:build-classpath &&
        javac -proc:none -d classes --class-path "$(<classpath)" "$sources/Reference.java" &&
        echo "$wanted" >installed
}

# Two other catalogs: Apache's reference server, and SeaweedFS.
need_peers() {
    has_program javac || need_packages default-jdk-headless
    has_program mvn || need_packages maven
    reference_dir=$cache_dir/reference
    with_cache_lock install_reference || return
    BENCH_REFERENCE_CLASS_PATH=$reference_dir/classes:$(<"$reference_dir/classpath")
    BENCH_WEED=$(conda_install seaweedfs seaweedfs=4.18)/bin/weed || return
    export BENCH_REFERENCE_CLASS_PATH BENCH_WEED
}

need_browser() {
    [[ -n ${FRESHBERG_TEST_CHROMIUM:-} ]] ||
        need_packages chromium-headless-shell fonts-dejavu-core
}
