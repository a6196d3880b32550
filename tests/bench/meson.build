executable('time-buffers', 'time-buffers.c', dependencies: [gst_deps, gst_check_dep])
executable('time-live', 'time-live.c', dependencies: gst_deps)
executable('soak', 'soak.c', dependencies: [effcode_internal_dep, gst_deps, gst_check_dep, support_dep])
