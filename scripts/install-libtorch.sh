#!/usr/bin/env bash
# Puts a CPU libtorch in the user's cache and links it as .libtorch, where cargo looks.
set -euo pipefail
cd "$(dirname "$0")/.."

version=2.11.0
home="${XDG_CACHE_HOME:-$HOME/.cache}/tracecast/libtorch-$version"

if [ ! -d "$home/licenses" ]; then
  echo "Installing libtorch $version in $home (a 550 MB download)"
  mkdir -p "$(dirname "$home")"
  work=$(mktemp -d "$home.XXXXXX")
  trap 'rm -rf "$work"' EXIT

  # The wheel's CPU library links to two small CUDA libraries even where there is no GPU.
  arch=$(uname -m)
  python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$work" --python-version 3.11 \
    --platform "manylinux_2_28_$arch" --platform "manylinux_2_25_$arch" --platform "manylinux2014_$arch" \
    "torch==$version" 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cupti==13.0.*'
  unzip -q "$work"/torch-*.whl -d "$work" 'torch/include/*' 'torch/lib/*' -x '*cuda*.so' '*python.so' '*nvshmem.so'
  unzip -qj "$work"/nvidia_cuda_runtime-*.whl '*/libcudart.so.13' -d "$work/torch/lib"
  unzip -qj "$work"/nvidia_cuda_cupti-*.whl '*/libcupti.so.13' -d "$work/torch/lib"
  # `make dist` passes these libraries on, so their licences go with them.
  mkdir "$work/torch/licenses"
  for wheel in "$work"/*.whl; do
    unzip -qjo "$wheel" '*.dist-info/*[Ll][Ii][Cc][Ee][Nn][Ss][Ee]*' -d "$work/torch/licenses/$(basename "$wheel" | cut -d- -f1)"
  done

  # The wheel's libtorch.so does nothing but pull in all of CUDA.
  echo 'INPUT(-ltorch_cpu)' > "$work/torch/lib/libtorch.so"
  rm -rf "$home"
  mv -T "$work/torch" "$home"
fi

[ "$(readlink .libtorch)" = "$home" ] || ln -sfn "$home" .libtorch
