# shellcheck shell=bash
# What the scripts in this folder share. They use the build in EFFCODE_BUILD, or else in build/.
set -euo pipefail

root=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/..")
build=$(realpath -m -- "${EFFCODE_BUILD:-$root/build}")
export GST_PLUGIN_PATH=$build/plugins${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}

fail() {
    printf '%s: %s\n' "${0##*/}" "$1" >&2
    exit "${2:-1}"
}

# run_on_file IN OUT.wav ELEMENT [PROPERTY=VALUE...]
# The files are passed as descriptors, so gst-launch never parses their names. OUT appears only once
# it is whole.
run_on_file() {
    local input=$1 output=$2
    [[ -f $build/plugins/libgsteffcode.so ]] || fail "no plugin in $build; run $root/pipelines/demo"
    [[ -f $input ]] || fail "$input: no such file"
    [[ ! -e $output ]] || fail "$output is already there"

    # audioconvert refuses a plain WAV of 3 or 7 channels until it is given a channel mask.
    local decode=(decodebin)
    if cmp --silent --ignore-initial=8:0 --bytes=4 -- "$input" <(echo WAVE); then
        decode+=(! capssetter 'caps=audio/x-raw,channel-mask=(bitmask)0')
    fi

    partial=$(mktemp -- "$output.XXXXXX")
    trap 'rm -f -- "$partial"' EXIT
    trap 'exit 130' INT # gst-launch reports success after Ctrl-C
    gst-launch-1.0 --quiet filesrc location=/dev/fd/3 ! "${decode[@]}" ! audioconvert ! \
        "${@:3}" ! wavenc ! filesink location=/dev/fd/4 3<"$input" 4>"$partial"
    (($(stat --format=%s -- "$partial") < 1 << 32)) ||
        fail "a WAV file ends at 4 GiB; put audio/x-rf64 after wavenc"
    chmod '=rw' -- "$partial"
    mv -- "$partial" "$output"
}
