gst_deps = [
  dependency('gstreamer-1.0', version: '>= 1.20'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-audio-1.0'),
]

plugin = shared_module(
  'gsteffcode',
  files('learning.c', 'plugin.c', 'upstream.c'),
  files('audio/filter.c', 'audio/format.c', 'audio/meter.c', 'audio/timeline.c'),
  files('audio/separate.c', 'audio/whiten.c'),
  dependencies: [effcode_dep, gst_deps],
  gnu_symbol_visibility: 'hidden',
)
