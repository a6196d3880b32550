glib_dep = dependency('glib-2.0', version: '>= 2.74')
math_dep = cc.find_library('m')
lib_deps = [
  glib_dep,
  math_dep,
  dependency('threads'),
  dependency('json-glib-1.0'),
  dependency('lapacke'),
  dependency('openblas'),
  dependency('fftw3f'),
  dependency('soxr'),
  cc.find_library('fftw3f_threads'), # holds fftwf_make_planner_thread_safe()
]
public_includes = include_directories('include')
lib_includes = [public_includes, include_directories('.')]

# Each folder includes only from those before it.
lib_sources = []
subdir('core')
subdir('kernels')
subdir('transform')
subdir('stats')
subdir('linear')
subdir('audio')
subdir('video')
subdir('vision')
subdir('sparse')
subdir('hierarchy')
subdir('denoise')
subdir('scene')
subdir('basis')
subdir('slow')
lib_sources += files('kinds.c')

lib_internal = static_library(
  'effcode-internal',
  lib_sources,
  link_whole: kernel_libs,
  include_directories: lib_includes,
  dependencies: lib_deps,
  gnu_symbol_visibility: 'hidden',
)
libeffcode = shared_library(
  'effcode',
  link_whole: lib_internal,
  dependencies: lib_deps,
  soversion: 0,
  install: true,
)
install_subdir('include/effcode', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'effcode',
  description: 'Learns the statistics of live audio and video',
  libraries: ['-L${libdir}', '-leffcode'],
  requires: glib_dep,
)

effcode_dep = declare_dependency(
  link_with: libeffcode,
  include_directories: public_includes,
  dependencies: [glib_dep, math_dep],
)
# For tests, which also reach the ec_ functions that the shared library hides.
effcode_internal_dep = declare_dependency(
  link_with: lib_internal,
  include_directories: lib_includes,
  dependencies: lib_deps,
)
