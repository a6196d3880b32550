gst_check_dep = dependency('gstreamer-check-1.0')
plugin_environment = {
  'GST_PLUGIN_PATH': '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
}

foreach name : ['elements', 'pipelines']
  program = executable(
    'test-plugins-' + name,
    'test-' + name + '.c',
    'common.c',
    c_args: '-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
    dependencies: [effcode_internal_dep, support_dep, gst_deps, gst_check_dep],
  )
  test(
    'plugins/' + name,
    program,
    depends: plugin,
    env: plugin_environment,
    protocol: 'tap',
    suite: 'plugins',
    timeout: 120,
  )
endforeach
