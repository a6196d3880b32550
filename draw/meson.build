# Pictures for the command and the elements. It sees only the library's public headers.
draw_deps = [effcode_dep, dependency('cairo'), dependency('pangocairo')]
draw_includes = include_directories('..')

draw_sources = files('axes.c', 'canvas.c', 'colour-map.c', 'heat-map.c', 'text.c', 'theme.c')
draw_sources += files('gabor-fit.c', 'image.c', 'mosaic.c', 'plot.c', 'raster.c', 'readout.c')
draw_sources += files('dashboard.c', 'layout.c', 'page.c', 'separation-report.c')
draw_sources += files('code-history.c', 'code-strokes.c', 'downscaler.c')
draw_sources += files('panels/canonical.c', 'panels/slow.c')
draw_sources += files('panels/audio.c', 'panels/codes.c', 'panels/dictionary.c')
draw_sources += files('panels/statistics.c')
draw_sources += files('panels/bilinear.c', 'panels/variances.c')
draw_sources += files('panels/general.c', 'panels/table.c', 'panels/whitening.c')
draw_sources += files('comparison.c', 'panels/basis.c')

draw_lib = static_library(
  'effcode-draw',
  draw_sources,
  c_args: '-fno-trapping-math', # so that clamping vectorises
  include_directories: draw_includes,
  dependencies: draw_deps,
  gnu_symbol_visibility: 'hidden',
)
draw_dep = declare_dependency(
  link_with: draw_lib,
  include_directories: draw_includes,
  dependencies: draw_deps,
)
