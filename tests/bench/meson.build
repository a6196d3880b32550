executable('time-buffers', 'time-buffers.c', dependencies: [gst_deps, gst_check_dep])
executable('time-live', 'time-live.c', dependencies: gst_deps)
