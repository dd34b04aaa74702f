#!/usr/bin/env bash
# Packs the binary with its libraries, in an archive that runs wherever it is unpacked.
set -euo pipefail
cd "$(dirname "$0")/.."

name="tracecast-$(target/lto/tracecast --version | cut -d' ' -f2)-linux-$(uname -m)"
root="target/dist/$name"
rm -rf target/dist
install -D --target-directory "$root/bin" target/lto/tracecast
install -D --target-directory "$root/lib/tracecast" .libtorch/lib/{libtorch_cpu.so,libc10.so,libgomp.so.1,libcudart.so.13,libcupti.so.13}
cp -R README.md CHANGELOG.md LICENSE config docs "$root"
cp -R .libtorch/licenses "$root/licenses"
cargo tree --locked --edges normal --prefix none --no-dedupe --format '{p}: {l} {r}' | grep -v '^tracecast ' | sort -u > "$root/licenses/crates.txt"

tar --create --owner 0 --group 0 --directory target/dist "$name" | gzip --fast > "$root.tar.gz"
rm -r "$root"
echo "$root.tar.gz"
