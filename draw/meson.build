# Pictures for the command and the elements. It sees only the library's public headers.
draw_deps = [effcode_dep, dependency('cairo'), dependency('pangocairo')]
draw_includes = include_directories('..')

draw_lib = static_library(
  'effcode-draw',
  files(
    'axes.c',
    'canvas.c',
    'colour-map.c',
    'heat-map.c',
    'separation-report.c',
    'text.c',
    'theme.c',
  ),
  include_directories: draw_includes,
  dependencies: draw_deps,
  gnu_symbol_visibility: 'hidden',
)
draw_dep = declare_dependency(
  link_with: draw_lib,
  include_directories: draw_includes,
  dependencies: draw_deps,
)
