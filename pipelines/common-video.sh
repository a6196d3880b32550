# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts read what these functions set
# What the scripts for video share. With it, one is:
#
#     open_video "$@"
#     launch "${source[@]}" ! videowhiten "${properties[@]}" ! featureview ! "${sink[@]}"
# shellcheck source=pipelines/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"

sample=$root/samples/dead-leaves.mp4
results=$build/demo
camera=/dev/video0 # the input if none is named

# open_camera DEVICE WIDTHxHEIGHT
# EFFCODE_CAMERA may name another source, such as libcamerasrc.
open_camera() {
    local width=${2%x*} height=${2#*x} mode modes=
    # Left to itself, a camera gives its largest mode. Many give their full rate only as MJPEG.
    for mode in "width=$width,height=$height,framerate=30/1" "width=$width,height=$height" \
        "width=[1,$((2 * width))]"; do
        modes+="video/x-raw,$mode;image/jpeg,$mode;"
    done
    source=(v4l2src "$(quote device "$1")")
    [[ -z ${EFFCODE_CAMERA-} ]] || read -ra source <<<"$EFFCODE_CAMERA"
    source+=(! "${modes%;}" ! decodebin ! videoconvert)
    end_by_interrupt
}

# open_film FILE
open_film() {
    [[ -f $1 ]] || fail "$1 is neither a file nor a camera such as /dev/video0"
    exec 3<"$1"
    source=(filesrc location=/dev/fd/3 ! decodebin 'caps=video/x-raw(ANY)' expose-all-streams=false
        ! videoconvert ! videoflip video-direction=auto)
}

# open_recording OUT.webm|OUT.mkv
open_recording() {
    local muxer
    case ${1,,} in
    *.webm) muxer=webmmux ;;
    *.mkv) muxer=matroskamux ;;
    *) fail "$1: the output is a .webm or a .mkv" 2 ;;
    esac
    open_file "$1"
    sink=(queue ! videoconvert ! vp8enc deadline=1 cpu-used=-8 end-usage=cbr target-bitrate=12000000
        ! "$muxer" ! "${sink[@]}")
}

# open_video [IN [OUT]] [WIDTHxHEIGHT] [PROPERTY=VALUE...]
# Sets `source` to elements that give the video of a file or a camera, `sink` to elements that write
# OUT or else show it, `size`, and `properties` to the rest. IN is by default `camera`, or else the
# sample. With no display, OUT is by default in the build folder.
open_video() {
    local word names=()
    require_plugin
    size=640x480
    properties=()
    for word in "$@"; do
        if [[ ! -e $word && $word =~ ^[1-9][0-9]*x[1-9][0-9]*$ ]]; then
            size=$word
        elif [[ ! -e $word && $word =~ ^[a-z-]+= && ! ${word,,} =~ \.(webm|mkv)$ ]]; then
            properties+=("$(quote "${word%%=*}" "${word#*=}")")
        else
            names+=("$word")
        fi
    done
    ((${#names[@]} <= 2)) || fail "usage: $0 [IN [OUT.webm]] [WIDTHxHEIGHT] [PROPERTY=VALUE...]" 2

    local in=${names[0]-$camera} out=${names[1]-} is_camera=
    [[ -c $in || ($in == /dev/video* && -n ${EFFCODE_CAMERA-}) ]] && is_camera=yes
    if [[ -z $is_camera && ! -f $in && ${#names[@]} == 0 ]]; then
        echo "There is no camera, so this is $sample" >&2
        in=$sample
    fi
    if [[ -n $is_camera ]]; then open_camera "$in" "$size"; else open_film "$in"; fi

    if [[ -z $out && -z ${DISPLAY-}${WAYLAND_DISPLAY-} ]]; then
        out=$results/${0##*/}.webm
        echo "There is no display, so this writes $out" >&2
        mkdir -p -- "$results"
        rm -f -- "$out"
    fi
    if [[ -n $out ]]; then
        open_recording "$out"
    elif [[ -n $is_camera ]]; then
        sink=(videoconvert ! autovideosink)
    else
        # A film that takes too long plays slowly; the sink itself would drop its frames.
        sink=(queue ! videoconvert ! clocksync ! autovideosink sync=false)
    fi
}

# reproduce EXPERIMENT [IN...] [-o FIGURE.png] [OPTION...]
# IN is by default the sample. A figure that is not named goes to the build folder.
reproduce() {
    local name=$1 command=$build/tools/effcode word words=() has_input='' has_figure='' previous=
    shift
    [[ -x $command ]] || fail "no command in $build; run $root/pipelines/demo"
    for word in "$@"; do
        if [[ -e $word && $previous != -o && $previous != --output ]]; then
            has_input=yes
            [[ $word != -* ]] || word=./$word
        elif [[ $word == -o* || $word == --output* ]]; then
            has_figure=yes
        fi
        words+=("$word")
        previous=$word
    done
    set -- "${words[@]}"
    [[ -n $has_input || ($# -gt 0 && $1 != -*) ]] || set -- "$sample" "$@"
    if [[ -z $has_figure ]]; then
        mkdir -p -- "$results"
        set -- --force -o "$results/$name.png" "$@"
        echo "The figure goes to $results/$name.png" >&2
    fi
    "$command" reproduce "$name" "$@"
}
