project(
  'effcode',
  'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=gnu11',
    'buildtype=release',
    'warning_level=2',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wformat=2',
    '-Wvla',
    '-fno-math-errno',
  ),
  '-DEFFCODE_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

subdir('lib')
subdir('draw')
subdir('plugins')
subdir('tools')
subdir('samples')
subdir('setup')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
