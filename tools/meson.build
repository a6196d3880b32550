ffmpeg_deps = [
  dependency('libavformat', version: '>= 59.27'),
  dependency('libavcodec'),
  dependency('libswresample'),
  dependency('libavutil'),
]

effcode_command = executable(
  'effcode',
  files(
    'blas-start.c',
    'console.c',
    'destination.c',
    'main.c',
    'media/container.c',
    'media/converter.c',
    'media/decoder.c',
    'media/encoder.c',
    'media/media.c',
    'media/scene.c',
    'media/tracks.c',
    'names.c',
    'options.c',
    'output.c',
    'progress.c',
    'pump.c',
    'separate-options.c',
    'separate.c',
    'show.c',
  ),
  c_args: '-D_GNU_SOURCE',
  dependencies: [effcode_dep, draw_dep, ffmpeg_deps],
)
