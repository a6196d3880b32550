gst_deps = [
  dependency('gstreamer-1.0', version: '>= 1.20'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-audio-1.0'),
  dependency('gstreamer-video-1.0'),
  dependency('gio-2.0'),
  declare_dependency(include_directories: 'include'),
]

plugin = shared_module(
  'gsteffcode',
  files('learning.c', 'messages.c', 'plugin.c', 'upstream.c'),
  files('audio/filter.c', 'audio/format.c', 'audio/meter.c', 'audio/timeline.c'),
  files('audio/separate.c', 'audio/whiten.c'),
  files('video/elements.c', 'video/frames.c', 'video/meta.c'),
  files('video/layer-element.c', 'video/outlet.c', 'video/pacer.c'),
  files('video/feature-sink.c'),
  files('video/reporter.c', 'video/settings.c', 'video/timekeeper.c'),
  files('video/view.c'),
  dependencies: [effcode_dep, draw_dep, gst_deps],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
install_subdir('include/effcode', install_dir: get_option('includedir'))
