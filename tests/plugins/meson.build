gst_check_dep = dependency('gstreamer-check-1.0')
plugin_environment = {
  'EFFCODE_BUILD': meson.project_build_root(),
  'GST_PLUGIN_PATH': '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
}

plugin_tests = ['elements', 'pipelines', 'streams']
plugin_tests += ['feature-sink', 'layers', 'live-video']
plugin_tests += 'view'
plugin_tests += 'random'
if get_option('b_sanitize') == 'none' # gst-launch cannot load a plugin that has a sanitizer
  plugin_tests += ['docs', 'scripts', 'video-scripts']
endif

plugin_includes = [include_directories('../../plugins'), support_includes]
plugin_test_deps = [effcode_internal_dep, gst_deps, gst_check_dep]
plugin_support = static_library(
  'plugin-support',
  files('common.c', 'dice.c', 'video.c', '../../plugins/video/pacer.c'),
  c_args: '-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
  include_directories: plugin_includes,
  dependencies: plugin_test_deps,
)

foreach name : plugin_tests
  program = executable(
    'test-plugins-' + name,
    'test-' + name + '.c',
    c_args: '-DSOURCE_PATH="@0@"'.format(meson.project_source_root()),
    link_whole: plugin_support,
    include_directories: plugin_includes,
    dependencies: [plugin_test_deps, support_dep],
  )
  test(
    'plugins/' + name,
    program,
    depends: plugin,
    env: font_environment + plugin_environment,
    protocol: 'tap',
    suite: 'plugins',
    timeout: 120,
  )
endforeach
