executable('time-buffers', 'time-buffers.c', dependencies: [gst_deps, gst_check_dep])
