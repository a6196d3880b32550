# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts read what these functions set
# What the scripts in this folder share. They use the build in EFFCODE_BUILD, or else in build/.
set -euo pipefail

root=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/..")
build=$(realpath -m -- "${EFFCODE_BUILD:-$root/build}")
export GST_PLUGIN_PATH=$build/plugins${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}

fail() {
    printf '%s: %s\n' "${0##*/}" "$1" >&2
    exit "${2:-1}"
}

# Files are passed as descriptors, so that gst-launch never parses their names. An output is written
# under another name, and gets its own once it is whole.
outputs=()
partials=()
launch_options=(--quiet)
at_exit() {
    rm -f -- "${partials[@]}"
}
trap at_exit EXIT
trap 'exit 130' INT # gst-launch reports success after Ctrl-C

require_plugin() {
    [[ -f $build/plugins/libgsteffcode.so ]] || fail "no plugin in $build; run $root/pipelines/demo"
}

# Ctrl-C is how a take from a device ends, and its outputs are kept.
end_by_interrupt() {
    launch_options+=(--eos-on-shutdown)
    trap : INT
}

# quote PROPERTY VALUE
# Prints the word that sets it, whatever the value holds.
quote() {
    local value=${2//\\/\\\\}
    printf '%s="%s"' "$1" "${value//\"/\\\"}"
}

# open_input FILE|hw:CARD
# Sets `source` to elements that give all the channels of a file or an ALSA device.
open_input() {
    require_plugin
    if [[ ! -e $1 && $1 =~ ^hw:[[:alnum:]_=,]+$ ]]; then
        gst-inspect-1.0 --exists alsasrc || fail "run $root/setup/install devices"
        # Left to itself, a device gives two channels.
        local most_first
        most_first=$(printf 'audio/x-raw,channels=%d;' {32..1})
        source=(alsasrc latency-time=10000 "device=\"$1\"" ! "${most_first%;}")
        end_by_interrupt
        return
    fi
    [[ -f $1 ]] || fail "$1 is neither a file nor a device such as hw:1 (see arecord -l)"
    exec 3<"$1"
    source=(filesrc location=/dev/fd/3 ! decodebin caps=audio/x-raw expose-all-streams=false)
    # audioconvert refuses a plain WAV of 3 or 7 channels until it is given a channel mask.
    if cmp --silent --ignore-initial=8:0 --bytes=4 -- "$1" <(echo WAVE); then
        source+=(! capssetter 'caps=audio/x-raw,channel-mask=(bitmask)0')
    fi
    source+=(! audioconvert)
}

# open_file FILE
# Sets `sink` to an element that writes it.
open_file() {
    local partial descriptor
    [[ ! -e $1 ]] || fail "$1 is already there"
    partial=$(mktemp -- "$1.XXXXXX")
    partials+=("$partial")
    outputs+=("$1")
    exec {descriptor}>"$partial"
    sink=(filesink "location=/dev/fd/$descriptor")
}

# open_output [OUT.wav] [PROPERTY=VALUE...]
# Sets `sink` to elements that write OUT.wav or else play, and `properties` to the rest.
open_output() {
    properties=("$@")
    # The usual buffer would add 200 ms.
    sink=(audioconvert ! pulsesink buffer-time=40000 latency-time=10000)
    if (($# > 0)) && [[ $1 == *.[wW][aA][vV] || $1 != *=* ]]; then
        properties=("${@:2}")
        open_file "$1"
        sink=(wavenc ! "${sink[@]}")
    fi
}

# launch ELEMENT...
launch() {
    local i too_long=
    gst-launch-1.0 "${launch_options[@]}" "$@"
    for i in "${!outputs[@]}"; do
        if cmp --silent --bytes=4 -- "${partials[i]}" <(echo RIFF); then
            (($(stat --format=%s -- "${partials[i]}") < 1 << 32)) || too_long=${outputs[i]}
        fi
        chmod '=rw' -- "${partials[i]}"
        mv -- "${partials[i]}" "${outputs[i]}"
    done
    [[ -z $too_long ]] || fail "$too_long has passed 4 GiB, so its header is wrong. \
Mend it with: ffmpeg -ignore_length 1 -i IN.wav -c copy -rf64 auto OUT.wav"
}
