gst_check_dep = dependency('gstreamer-check-1.0')
plugin_environment = environment(
  {
    'GST_PLUGIN_PATH': meson.project_build_root() / 'plugins',
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    # GStreamer's own scanner cannot load a plugin that was built with a sanitizer.
    'GST_REGISTRY_FORK': get_option('b_sanitize') == 'none' ? 'yes' : 'no',
  },
)

foreach name : ['elements', 'pipelines']
  program = executable(
    'test-plugins-' + name,
    'test-' + name + '.c',
    'common.c',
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
